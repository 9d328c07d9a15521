// RUN: npuc-opt %s -p unpack-tiles | filecheck %s

// CHECK-LABEL: @many_rows(
// CHECK: %[[TILE:.*]] = loop.alloc : memref<3x4x2x8xf32>
// CHECK: loop.map {{.*}} outputs = 2
// CHECK: loop.matmul ins(%a, %[[TILE]]) outs(%y)
func.func @many_rows(%y: memref<40x8xf32>, %a: memref<40x3x4x2xf32>, %words: memref<3x4x8xui8>, %scale: memref<3x8xf32>, %zero: memref<3x8xui8>) {
  loop.step kernel = "npu.compressed_matmul" route = "compressed" precision = "float32" body {
    loop.compressed_matmul ins(%a, %words, %scale, %zero) outs(%y) bits = 4 epilogue {
    ^bb0(%sum: f32):
      loop.yield %sum
    }
  }
  func.return
}

// CHECK-LABEL: @one_row(
// CHECK-NOT: loop.alloc
// CHECK: loop.compressed_matmul
func.func @one_row(%y: memref<1x8xf32>, %a: memref<1x3x4x2xf32>, %words: memref<3x4x8xui8>, %scale: memref<3x8xf32>, %zero: memref<3x8xui8>) {
  loop.step kernel = "npu.compressed_matmul" route = "compressed" precision = "float32" body {
    loop.compressed_matmul ins(%a, %words, %scale, %zero) outs(%y) bits = 4 epilogue {
    ^bb0(%sum: f32):
      loop.yield %sum
    }
  }
  func.return
}
