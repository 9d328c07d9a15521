// RUN: npuc-opt %s -p 'replace-rsqrt{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.exp
// CHECK: nn.sqrt
// CHECK: nn.div
// CHECK: func.return
func.func @matches(%0: tensor<3x4xf32>, %1: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %2 = nn.exp %0 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %3 = nn.sqrt %2 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %4 = nn.reciprocal %3 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %5 = nn.mul %4, %1 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %5 : tensor<3x4xf32>
}

// CHECK-LABEL: @numerator_two(
// CHECK: nn.mul
// WHY: 'numerator_two' {{.*}}: the numerator is not 1
func.func @numerator_two(%0: tensor<3xf32>, %1: tensor<3xf32>) -> (tensor<3xf32>) {
  %2 = nn.constant <2.0 : tensor<f32>>
  %3 = nn.div %2, %0 : (tensor<f32>, tensor<3xf32>) -> tensor<3xf32>
  %4 = nn.mul %3, %1 : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32> loc("numerator_two")
  func.return %4 : tensor<3xf32>
}
