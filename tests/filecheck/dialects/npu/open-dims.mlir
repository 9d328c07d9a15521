// RUN: %roundtrip | filecheck %s
// RUN: npuc-opt %s --print-op-generic | npuc-opt | filecheck %s
// RUN: npuc-opt %s -p refine-types | filecheck %s --check-prefix REFINED

// A formula is read in any spelling, and printed in one.
// CHECK-LABEL: @elementwise(
// CHECK-NEXT: npu.elementwise %x route = "map" shape = ["new + past", 3] :
func.func @elementwise(%x: tensor<?x3xf32, ["=new + past"]>) -> tensor<?x3xf32, ["=new + past"]> {
  %y = npu.elementwise %x route = "map" shape = ["past + new", 3] : (tensor<?x3xf32, ["=new + past"]>) -> tensor<?x3xf32, ["=new + past"]> epilogue {
  ^bb0(%a: tensor<f32>):
    npu.yield %a : (tensor<f32>) -> ()
  }
  func.return %y : tensor<?x3xf32, ["=new + past"]>
}

// A name without the mark is one symbol, whatever it looks like.
// REFINED-LABEL: @conv(
// REFINED-NEXT: npu.conv {{.*}} -> tensor<?x?x6xf32, ["N", "=('T + 1' + 1) // 2"]>
func.func @conv(%x: tensor<?x?x4xf32, ["N", "T + 1"]>, %w: tensor<3x4x6xf32>) -> tensor<?x?x6xf32> {
  %y = npu.conv %x, %w route = "igemm" strides = [2] dilations = [1] pads = [1, 1] : (tensor<?x?x4xf32, ["N", "T + 1"]>, tensor<3x4x6xf32>) -> tensor<?x?x6xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<?x?x6xf32>
}
