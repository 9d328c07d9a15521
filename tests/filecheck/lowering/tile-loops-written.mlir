// RUN: npuc-opt %s -p tile-loops | filecheck %s

// Columns come first, as `order` says. Each tile is two panels, and the odd row is peeled.
// CHECK-LABEL: @written(
// CHECK:      loop.parallel (%[[J:.*]], %[[I:.*]]) in [2, 3] {
// CHECK-NEXT:   loop.for (%[[P:.*]]) in [2] {
// CHECK-NEXT:     loop.view %y[0 + %[[J]] * 8 + %[[I]] * 32 + %[[P]] * 4] : memref<2x4xf32,
// CHECK:          loop.matmul {{.*}} schedule = #loop.schedule<order = [1, 0], block = [2, 4], unroll = 3>
// CHECK:      loop.parallel (%[[K:.*]]) in [2] {
// CHECK-NEXT:   loop.for (%[[Q:.*]]) in [2] {
// CHECK-NEXT:     loop.view %y[96 + %[[K]] * 8 + %[[Q]] * 4] : memref<1x4xf32,
// CHECK:          loop.matmul
// CHECK-NOT:  loop.parallel
// CHECK:      loop.copy ins(%y) outs(%z){{$}}
func.func @written(%y: memref<7x16xf32>, %z: memref<7x16xf32>, %a: memref<7x8xf32>, %b: memref<8x16xf32>) {
  loop.step kernel = "npu.matmul" route = "gemm" precision = "float32" body {
    loop.matmul ins(%a, %b) outs(%y) schedule = #loop.schedule<tile = [2, 8], order = [1, 0], block = [2, 4], unroll = 3> epilogue {
    ^bb0(%sum: f32):
      loop.yield %sum
    }
    loop.copy ins(%y) outs(%z)
  }
  func.return
}
