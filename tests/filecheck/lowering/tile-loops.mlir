// RUN: npuc-opt %s -p 'tile-loops{vector_bytes=32 registers=16 threads=2}' | filecheck %s
// RUN: npuc-opt %s -p 'tile-loops{vector_bytes=0}' | filecheck %s --check-prefix NUMPY

// Two panels of two vectors each, then a peeled tail.
// CHECK-LABEL: @panels(
// CHECK: loop.parallel (%[[J:.*]]) in [2] {
// CHECK-NEXT: loop.view %y[0 + %[[J]] * 16] : memref<6x16xf32, strided<[37, 1], offset: ?>>
// CHECK-NEXT: loop.view %b[0 + %[[J]] * 16] : memref<8x16xf32, strided<[37, 1], offset: ?>>
// CHECK-NEXT: loop.matmul
// CHECK: loop.view %y[32] : memref<6x5xf32, strided<[37, 1], offset: ?>>
// CHECK: loop.matmul
// NUMPY-LABEL: @panels(
// NUMPY: loop.matmul ins(%a, %b) outs(%y)
// NUMPY-NOT: loop.matmul
func.func @panels(%y: memref<6x37xf32>, %a: memref<6x8xf32>, %b: memref<8x37xf32>) {
  loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
    loop.matmul ins(%a, %b) outs(%y) epilogue {
    ^bb0(%sum: f32):
      loop.yield %sum
    }
  }
  func.return
}

// CHECK-LABEL: @large_copy(
// CHECK: loop.parallel (%[[I:.*]]) in
// CHECK-NEXT: loop.view %y[0 + %[[I]] *
// CHECK-NEXT: loop.view %x[0 + %[[I]] *
// CHECK-NEXT: loop.copy
// NUMPY-LABEL: @large_copy(
func.func @large_copy(%y: memref<1024x1024xf32>, %x: memref<1024x1024xf32>) {
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.copy ins(%x) outs(%y)
  }
  func.return
}

// CHECK-LABEL: @too_small_to_share(
// CHECK: loop.parallel () in [] {
// CHECK-NEXT: loop.copy ins(%x) outs(%y)
func.func @too_small_to_share(%y: memref<4x4xf32>, %x: memref<4x4xf32>) {
  loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
    loop.copy ins(%x) outs(%y)
  }
  func.return
}

// Both copies share one loop, and the buffer between them shrinks to one tile.
// CHECK-LABEL: @rowwise(
// CHECK-NOT: loop.rowwise
// CHECK: loop.parallel
// CHECK-NEXT: loop.alloc : memref<{{[0-9][0-9]?}}x1024xf32>
// CHECK-NOT: loop.parallel
// CHECK: loop.copy
// CHECK-NOT: loop.parallel
// CHECK: loop.copy
func.func @rowwise(%y: memref<1024x1024xf32>, %x: memref<1024x1024xf32>) {
  loop.step kernel = "npu.softmax" route = "rows" precision = "float32" body {
    loop.rowwise axes = 1 : () -> () body {
      %between = loop.alloc : memref<1024x1024xf32>
      loop.copy ins(%x) outs(%between)
      loop.copy ins(%between) outs(%y)
    }
  }
  func.return
}
