// RUN: %samples %t.npy '[[-1, 2], [0.5, 2]]'
// RUN: npuc-opt %s -p 'observe-tensors{data="%t.npy"}' | filecheck %s
// RUN: not npuc-opt %s -p 'observe-tensors{data="%t.missing.npy"}' 2>&1 | filecheck %s --check-prefix BAD

// CHECK: @main(%x: tensor<1x2xf32> {quant.observed = {low = -1.0{{.*}}, high = 2.0{{.*}}, histogram = {{.*}}tensor<3x2xi64>
// CHECK-NEXT: nn.relu {{.*}}quant.observed = {low = 0.0{{.*}}, high = 2.0
// CHECK-NEXT: nn.shape
// CHECK-NOT: quant.observed
// BAD: error: {{.*}}missing.npy
func.func @main(%x: tensor<1x2xf32>) -> (tensor<1x2xf32>, tensor<2xi64>) {
  %y = nn.relu %x : (tensor<1x2xf32>) -> tensor<1x2xf32>
  %shape = nn.shape %y : (tensor<1x2xf32>) -> tensor<2xi64>
  func.return %y, %shape : tensor<1x2xf32>, tensor<2xi64>
}
