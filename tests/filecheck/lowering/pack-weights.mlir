// RUN: npuc-opt %s -p pack-weights | filecheck %s

// CHECK-LABEL: @constant_weights(
// CHECK-NEXT: %[[PACKED:.*]] = loop.constant <{{.*}}1.0, 2.0], [5.0, 6.0]{{.*}}3.0, 4.0], [7.0, 8.0]{{.*}} : tensor<2x2x2xf32>>
// CHECK-NOT: loop.constant
// CHECK: %[[PANEL:.*]] = loop.view %[[PACKED]][0 + %j * 4] : memref<2x2xf32, strided<[2, 1], offset: ?>>
// CHECK-NEXT: loop.matmul ins(%a, %[[PANEL]]) outs(%out)
func.func @constant_weights(%y: memref<1x4xf32>, %a: memref<1x2xf32>) {
  %b = loop.constant <[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]] : tensor<2x4xf32>>
  loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
    loop.for (%j) in [2] {
      %out = loop.view %y[0 + %j * 2] : memref<1x2xf32, strided<[4, 1], offset: ?>>
      %panel = loop.view %b[0 + %j * 2] : memref<2x2xf32, strided<[4, 1], offset: ?>>
      loop.matmul ins(%a, %panel) outs(%out) epilogue {
      ^bb0(%sum: f32):
        loop.yield %sum
      }
    }
  }
  func.return
}

// CHECK-LABEL: @fed_weights(
// CHECK: loop.view %b[0 + %j * 2]
// CHECK-NEXT: loop.matmul ins(%a, %panel) outs(%out) epilogue
func.func @fed_weights(%y: memref<1x4xf32>, %a: memref<1x2xf32>, %b: memref<2x4xf32>) {
  loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
    loop.for (%j) in [2] {
      %out = loop.view %y[0 + %j * 2] : memref<1x2xf32, strided<[4, 1], offset: ?>>
      %panel = loop.view %b[0 + %j * 2] : memref<2x2xf32, strided<[4, 1], offset: ?>>
      loop.matmul ins(%a, %panel) outs(%out) epilogue {
      ^bb0(%sum: f32):
        loop.yield %sum
      }
    }
  }
  func.return
}
