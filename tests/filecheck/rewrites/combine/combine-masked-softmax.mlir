// RUN: npuc-opt %s -p 'combine-masked-softmax{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.mul {{.*}}module.inner = "masked-softmax"
// CHECK: nn.add {{.*}}module.inner = "masked-softmax"
// CHECK: nn.softmax {{.*}}module.result = "masked-softmax"
// CHECK: func.return
func.func @matches(%0: tensor<2x3x3xf32>, %1: tensor<3xf32>) -> (tensor<2x3x3xf32>) {
  %2 = nn.constant <0.5 : tensor<f32>>
  %3 = nn.mul %0, %2 : (tensor<2x3x3xf32>, tensor<f32>) -> tensor<2x3x3xf32>
  %4 = nn.add %3, %1 : (tensor<2x3x3xf32>, tensor<3xf32>) -> tensor<2x3x3xf32>
  %5 = nn.softmax %4 : (tensor<2x3x3xf32>) -> tensor<2x3x3xf32>
  func.return %5 : tensor<2x3x3xf32>
}

// CHECK-LABEL: @unmasked(
// CHECK-NOT: module.
// WHY: 'unmasked' {{.*}}: no mask is added to the scores
func.func @unmasked(%0: tensor<3xf32>) -> (tensor<3xf32>) {
  %1 = nn.softmax %0 : (tensor<3xf32>) -> tensor<3xf32> loc("unmasked")
  func.return %1 : tensor<3xf32>
}
