// RUN: npuc-opt %s -p apply-tuning | filecheck %s
// RUN: npuc-opt %s -p 'apply-tuning{engine=numpy}' | filecheck %s --check-prefix=NUMPY

// NUMPY-NOT: block = [3, 16], unroll = 2> epilogue
builtin.module attributes {npuc.tuned = {"loop.matmul 24x128 75d926a7254e2adf" = #loop.schedule<tile = [12, 0], block = [3, 16], unroll = 2>}} {
  // A tile size of 0 stands for the default one.
  // CHECK-LABEL: @tuned(
  // CHECK: loop.matmul {{.*}} schedule = #loop.schedule<tile = [12, {{[1-9][0-9]*}}], block = [3, 16], unroll = 2> epilogue
  func.func @tuned(%y: memref<24x128xf32>, %a: memref<24x8xf32>, %b: memref<8x128xf32>) {
    loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
      loop.matmul ins(%a, %b) outs(%y) epilogue {
      ^bb0(%sum: f32):
        loop.yield %sum
      }
    }
    func.return
  }

  // CHECK-LABEL: @written(
  // CHECK: loop.matmul {{.*}} schedule = #loop.schedule<unroll = 3> epilogue
  func.func @written(%y: memref<24x128xf32>, %a: memref<24x8xf32>, %b: memref<8x128xf32>) {
    loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
      loop.matmul ins(%a, %b) outs(%y) schedule = #loop.schedule<unroll = 3> epilogue {
      ^bb0(%sum: f32):
        loop.yield %sum
      }
    }
    func.return
  }

  // CHECK-LABEL: @another_depth(
  // CHECK-NOT: schedule
  func.func @another_depth(%y: memref<24x128xf32>, %a: memref<24x9xf32>, %b: memref<9x128xf32>) {
    loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
      loop.matmul ins(%a, %b) outs(%y) epilogue {
      ^bb0(%sum: f32):
        loop.yield %sum
      }
    }
    func.return
  }
}
