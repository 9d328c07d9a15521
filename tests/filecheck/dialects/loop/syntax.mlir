// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @buffers_and_loops(
// CHECK-NEXT: %c = loop.constant <[nan, -inf, -0.0] : tensor<3xf32>>
// CHECK-NEXT: %y = loop.alloc at 64 : memref<4x6xf32>
// CHECK-NEXT: loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
// CHECK-NEXT: loop.parallel (%i) in [4] {
// CHECK-NEXT: loop.for (%j) in [2] {
// CHECK-NEXT: %to = loop.view %y[0 + %i * 6 + %j * 3] : memref<3xf32, strided<[1], offset: ?>>
// CHECK-NEXT: %backwards = loop.view %c[2] : memref<3xf32, strided<[-1], offset: ?>>
// CHECK-NEXT: loop.copy ins(%backwards) outs(%to)
func.func @buffers_and_loops() {
  %c = loop.constant <[nan, -inf, -0.0] : tensor<3xf32>>
  %y = loop.alloc at 64 : memref<4x6xf32>
  loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
    loop.parallel (%i) in [4] {
      loop.for (%j) in [2] {
        %to = loop.view %y[0 + %i * 6 + %j * 3] : memref<3xf32, strided<[1], offset: ?>>
        %backwards = loop.view %c[2] : memref<3xf32, strided<[-1], offset: ?>>
        loop.copy ins(%backwards) outs(%to)
      }
    }
  }
  func.return
}

// CHECK-LABEL: @accumulating(
// CHECK: loop.matmul ins(%a, %b) outs(%y) schedule = #loop.schedule<tile = [1, 4], order = [1, 0], block = [2, 4], unroll = 3, prefetch = 64> epilogue {
// CHECK: loop.depthwise ins(%patches, %b) outs(%y) epilogue {
// CHECK: loop.reduce ins(%windows) outs(%y) combiner = "max" epilogue {
func.func @accumulating(%y: memref<2x4xf32>, %a: memref<2x3xf32>, %b: memref<3x4xf32>, %patches: memref<2x3x4xf32>, %windows: memref<2x4x9xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.matmul ins(%a, %b) outs(%y) schedule = #loop.schedule<tile = [1, 4], order = [1, 0], block = [2, 4], unroll = 3, prefetch = 64> epilogue {
    ^bb0(%sum: f32):
      loop.yield %sum
    }
    loop.depthwise ins(%patches, %b) outs(%y) epilogue {
    ^bb0(%sum: f32):
      loop.yield %sum
    }
    loop.reduce ins(%windows) outs(%y) combiner = "max" epilogue {
    ^bb0(%sum: f32):
      loop.yield %sum
    }
  }
  func.return
}

// CHECK-LABEL: @special_constants(
// CHECK-NEXT: loop.step
// CHECK-NEXT: loop.map outs(%p, %q, %r, %s) outputs = 4 body {
// CHECK-NEXT: arith.constant 0x7{{[fF][cC]}}00000 : f32
// CHECK-NEXT: arith.constant 0x7{{[fF]}}800000 : f32
// CHECK-NEXT: arith.constant 0x{{[fF][fF]}}800000 : f32
// CHECK-NEXT: arith.constant -0.000000e+00 : f32
func.func @special_constants(%p: memref<2xf32>, %q: memref<2xf32>, %r: memref<2xf32>, %s: memref<2xf32>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.map outs(%p, %q, %r, %s) outputs = 4 body {
      %nan = arith.constant 0x7FC00000 : f32
      %highest = arith.constant 0x7F800000 : f32
      %lowest = arith.constant 0xFF800000 : f32
      %zero = arith.constant -0.0 : f32
      loop.yield %nan, %highest, %lowest, %zero
    }
  }
  func.return
}

// CHECK-LABEL: @call(
// CHECK-NEXT: loop.step
// CHECK-NEXT: loop.call ins(%x) outs(%y) body {
// CHECK: nn.softmax %a axis = 0
// CHECK: loop.assert %failed message = "out of range"
func.func @call(%y: memref<2x2xf32>, %x: memref<2x2xf32>, %failed: memref<1xi1>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.call ins(%x) outs(%y) body {
    ^bb0(%a: tensor<2x2xf32>):
      %b = nn.softmax %a axis = 0 : (tensor<2x2xf32>) -> tensor<2x2xf32>
      loop.yield %b
    }
    loop.assert %failed message = "out of range"
  }
  func.return
}

// CHECK-LABEL: @compressed_rows(
// CHECK-NEXT: loop.step
// CHECK-NEXT: loop.rowwise axes = 1
// CHECK-NEXT: loop.compressed_matmul ins(%a, %words, %scale, %zero) outs(%y) bits = 4 epilogue {
func.func @compressed_rows(%y: memref<2x8xf32>, %a: memref<2x3x4x2xf32>, %words: memref<3x4x8xui8>, %scale: memref<3x8xf32>, %zero: memref<3x8xui8>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.rowwise axes = 1 : () -> () body {
      loop.compressed_matmul ins(%a, %words, %scale, %zero) outs(%y) bits = 4 epilogue {
      ^bb0(%sum: f32):
        loop.yield %sum
      }
    }
  }
  func.return
}

// CHECK-LABEL: @open_extents(
// CHECK: loop.for (%i) in ["n // 2"] {
// CHECK-NEXT: %to = loop.view %y[0 + %i * 2] : memref<2xf32, strided<[1], offset: ?>>
// CHECK-NEXT: %ends = loop.view %x[0] : memref<2xf32, strided<[?], offset: ?>, #nn.extents<["n - 1"]>>
// CHECK-NEXT: loop.copy ins(%ends) outs(%to)
func.func @open_extents(%y: memref<?xf32, #nn.extents<["n"]>>, %x: memref<?xf32, #nn.extents<["n"]>>) {
  loop.step kernel = "k" route = "r" precision = "float32" body {
    loop.for (%i) in ["n // 2"] {
      %to = loop.view %y[0 + %i * 2] : memref<2xf32, strided<[1], offset: ?>>
      %ends = loop.view %x[0] : memref<2xf32, strided<[?], offset: ?>, #nn.extents<["n - 1"]>>
      loop.copy %to, %ends  // A bare list has the outputs first.
    }
  }
  func.return
}
