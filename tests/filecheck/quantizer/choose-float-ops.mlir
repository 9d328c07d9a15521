// RUN: %samples %t.npy '[[-1, 2], [0.5, 30]]'
// RUN: npuc-opt %s -p 'keep-float{nodes=kept},observe-tensors{data="%t.npy"},choose-float-ops' | filecheck %s
// RUN: not npuc-opt %s -p choose-float-ops 2>&1 | filecheck %s --check-prefix EARLY
// RUN: not npuc-opt %s -p 'optimize-graph{target=cpu},choose-float-ops' 2>&1 | filecheck %s --check-prefix CPU

// EARLY: a tensor of nn.relu was not observed; run observe-tensors
// CPU: target cpu does not compute in integers
func.func @main(%x: tensor<1x2xf32>) -> (tensor<1x2xf32>, tensor<1x2xf32>, tensor<1x2xf32>, tensor<1x2xf32>) {
  // CHECK: nn.relu
  // CHECK-NOT: quant.float
  %integer = nn.relu %x : (tensor<1x2xf32>) -> tensor<1x2xf32>
  // CHECK: nn.tanh
  // CHECK-SAME: quant.float = "keep_float names it"
  %kept = nn.tanh %x : (tensor<1x2xf32>) -> tensor<1x2xf32> loc("kept")
  // CHECK: nn.sigmoid {{.*}}quant.float = "my own reason"
  %marked = nn.sigmoid %x {quant.float = "my own reason"} : (tensor<1x2xf32>) -> tensor<1x2xf32>
  // CHECK: nn.mul {{.*}}quant.float = "it meets values that are huge, infinite or NaN"
  %huge = nn.constant <1.0e12 : tensor<1x2xf32>>
  %scaled = nn.mul %x, %huge : (tensor<1x2xf32>, tensor<1x2xf32>) -> tensor<1x2xf32>
  func.return %integer, %kept, %marked, %scaled : tensor<1x2xf32>, tensor<1x2xf32>, tensor<1x2xf32>, tensor<1x2xf32>
}
