// RUN: npuc-opt %s --split-input-file --verify-diagnostics --parsing-diagnostics | filecheck %s

// CHECK: elements 0 to 8 of a buffer of 8
func.func @main(%x: memref<8xf32>) {
  loop.for (%i) in [3] {
    %v = loop.view %x[0 + %i * 3] : memref<3xf32, strided<[1], offset: ?>>
  }
  func.return
}

// -----

// CHECK: elements -1 to 1 of a buffer of 8
func.func @main(%x: memref<8xf32>) {
  %v = loop.view %x[1] : memref<3xf32, strided<[-1], offset: ?>>
  func.return
}

// -----

// CHECK: a view is taken of a whole buffer
func.func @main(%x: memref<8xf32>) {
  %v = loop.view %x[0] : memref<4xf32, strided<[1], offset: ?>>
  %w = loop.view %v[0] : memref<2xf32, strided<[1], offset: ?>>
  func.return
}

// -----

// CHECK: counters must be those of enclosing loops
func.func @main(%x: memref<8xf32>, %i: index) {
  %v = loop.view %x[0 + %i * 1] : memref<4xf32, strided<[1], offset: ?>>
  func.return
}

// -----

// CHECK: counts must be positive
func.func @main() {
  loop.for (%i) in [0] {
  }
  func.return
}

// -----

// CHECK: expected an index for each count
func.func @main() {
  loop.parallel (%i) in [2, 2] {
  }
  func.return
}

// -----

// CHECK: a copy cannot change the element type
func.func @main(%y: memref<2xf32>, %x: memref<2xi32>) {
  loop.copy ins(%x) outs(%y)
  func.return
}

// -----

// CHECK: an extent of 5 meets one of 3
func.func @main(%y: memref<2x4xf32>, %a: memref<2x3xf32>, %b: memref<5x4xf32>) {
  loop.matmul ins(%a, %b) outs(%y) epilogue {
  ^bb0(%sum: f32):
    loop.yield %sum
  }
  func.return
}

// -----

// CHECK: the operands' ranks do not fit together
func.func @main(%y: memref<2x4xf32>, %a: memref<2xf32>, %b: memref<3x4xf32>) {
  loop.matmul ins(%a, %b) outs(%y) epilogue {
  ^bb0(%sum: f32):
    loop.yield %sum
  }
  func.return
}

// -----

// CHECK: the region's arguments do not match the operands
func.func @main(%y: memref<2xf32>, %x: memref<2x3xf32>) {
  loop.reduce ins(%x) outs(%y) extras(%y) combiner = "add" epilogue {
  ^bb0(%sum: f32):
    loop.yield %sum
  }
  func.return
}

// -----

// CHECK: the comparison ult is not supported
func.func @main(%y: memref<2xi1>, %x: memref<2xf32>) {
  loop.map ins(%x) outs(%y) body {
  ^bb0(%a: f32):
    %b = arith.cmpf ult, %a, %a : f32
    loop.yield %b
  }
  func.return
}

// -----

// CHECK: the buffers do not match the op's results and operands
func.func @main(%y: memref<3xf32>, %x: memref<2xf32>) {
  loop.call ins(%x) outs(%y) body {
  ^bb0(%a: tensor<2xf32>):
    %b = nn.relu %a : (tensor<2xf32>) -> tensor<2xf32>
    loop.yield %b
  }
  func.return
}

// -----

// CHECK: the words do not hold their fields
func.func @main(%y: memref<2x8xf32>, %a: memref<2x3x4x2xf32>, %words: memref<3x4x8xui8>, %scale: memref<3x8xf32>, %zero: memref<3x8xui8>) {
  loop.compressed_matmul ins(%a, %words, %scale, %zero) outs(%y) bits = 8 epilogue {
  ^bb0(%sum: f32):
    loop.yield %sum
  }
  func.return
}
