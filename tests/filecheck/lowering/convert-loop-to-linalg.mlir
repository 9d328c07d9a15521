// RUN: npuc-opt %s --split-input-file --verify-diagnostics -p tile-loops,convert-loop-to-linalg | filecheck %s

// CHECK:      "memref.global"() <{sym_name = "constant0", type = memref<2048xi8>
// CHECK:      func.func @product(%{{.*}}: memref<16x8xf32> {nn.name = "x"})
// CHECK-SAME:     llvm.emit_c_interface
// CHECK:        memref.view {{.*}} to memref<8x64xf32>
// CHECK:        scf.parallel
// CHECK:          memref.alloc() : memref<8x32xf32>
// CHECK:          linalg.generic {{.*}} ["parallel", "parallel"]} outs(
// CHECK:          memref.reinterpret_cast {{.*}} to memref<8x8xf32, strided<[8, 1], offset: ?>>
// CHECK:          linalg.generic {{.*}} ["parallel", "parallel", "reduction"]}
// CHECK:            arith.mulf
// CHECK-NEXT:       arith.addf
// CHECK:          linalg.generic
// CHECK:            math.tanh
// CHECK:          memref.dealloc
// CHECK:          scf.reduce
// CHECK-NOT:    memref.dealloc
// CHECK:        func.return
func.func @product(%x: memref<16x8xf32> {nn.name = "x"}) -> memref<16x64xf32> {
  %w = loop.constant <0.5 : tensor<8x64xf32>>
  %y = loop.alloc : memref<16x64xf32>
  loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
    loop.matmul ins(%x, %w) outs(%y) schedule = #loop.schedule<tile = [8, 32]> epilogue {
    ^bb0(%sum: f32):
      %r = math.tanh %sum : f32
      loop.yield %r
    }
  }
  func.return %y : memref<16x64xf32>
}

// -----

// CHECK: node 'det' (loop.step): nn.det runs only in NumPy, so it has no form in linalg
func.func @call(%x: memref<2x2xf32>) -> memref<f32> {
  %y = loop.alloc : memref<f32>
  loop.step kernel = "nn.det" route = "generic" precision = "float32" body {
    loop.call ins(%x) outs(%y) body {
    ^bb0(%a: tensor<2x2xf32>):
      %d = nn.det %a : (tensor<2x2xf32>) -> tensor<f32>
      loop.yield %d
    }
  } loc("det")
  func.return %y : memref<f32>
}

// -----

// CHECK: input 'x': linalg is written for fixed shapes; fix the open dims with --shape
func.func @open(%x: memref<?xf32, #nn.extents<["n"]>> {nn.name = "x"}) {
  func.return
}

// -----

// CHECK: @graph is not in the loop dialect; run `lower` first
func.func @graph(%x: tensor<4xf32>) -> tensor<4xf32> {
  func.return %x : tensor<4xf32>
}
