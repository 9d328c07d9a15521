// RUN: npuc-opt %s --split-input-file -p choose-schedule | filecheck %s

// The machine is the module's. Thirty-two registers hold six rows of four vectors.
// CHECK-LABEL: @wide_vectors(
// CHECK: loop.matmul {{.*}} schedule = #loop.schedule<tile = [{{.*}}], block = [6, 64], unroll = 4>
builtin.module attributes {npuc.machine = {vector_bytes = 64, registers = 32}} {
  func.func @wide_vectors(%y: memref<24x128xf32>, %a: memref<24x8xf32>, %b: memref<8x128xf32>) {
    loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
      loop.matmul ins(%a, %b) outs(%y) epilogue {
      ^bb0(%sum: f32):
        loop.yield %sum
      }
    }
    func.return
  }
}

// -----

// What is written stays, and the rest is filled in.
// CHECK-LABEL: @written(
// CHECK: loop.matmul {{.*}} schedule = #loop.schedule<tile = [5, 32], block = [6, 16], unroll = 3>
func.func @written(%y: memref<24x128xf32>, %a: memref<24x8xf32>, %b: memref<8x128xf32>) {
  loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
    loop.matmul ins(%a, %b) outs(%y) schedule = #loop.schedule<tile = [5, 32], unroll = 3> epilogue {
    ^bb0(%sum: f32):
      loop.yield %sum
    }
  }
  func.return
}

// A copy walks through its output's memory. In a loop it is not tiled again.
// CHECK-LABEL: @transposed(
// CHECK: loop.copy {{.*}} schedule = #loop.schedule<order = [1, 0], block = [8]>
func.func @transposed(%y: memref<64x32xf32>, %x: memref<32x64xf32>) {
  loop.step kernel = "nn.transpose" route = "copy" precision = "float32" body {
    %turned = loop.view %y[0] : memref<32x64xf32, strided<[1, 32], offset: ?>>
    loop.parallel () in [] {
      loop.copy ins(%x) outs(%turned)
    }
  }
  func.return
}

// -----

// NumPy has no registers to fill.
// CHECK-LABEL: @numpy(
// CHECK: loop.copy {{.*}} schedule = #loop.schedule<tile = [4, 4]>
builtin.module attributes {npuc.machine = {engine = "numpy"}} {
  func.func @numpy(%y: memref<4x4xf32>, %x: memref<4x4xf32>) {
    loop.step kernel = "npu.elementwise" route = "map" precision = "float32" body {
      loop.copy ins(%x) outs(%y)
    }
    func.return
  }
}
