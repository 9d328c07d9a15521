// RUN: npuc-opt %s -p 'replace-pow{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.mul
// CHECK: func.return
func.func @matches(%0: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %1 = nn.constant <2.0 : tensor<f32>>
  %2 = nn.pow %0, %1 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  func.return %2 : tensor<3x4xf32>
}

// CHECK-LABEL: @nearly_two(
// CHECK: nn.pow
// WHY: 'nearly_two' {{.*}}: the exponent 2.25 has no cheaper form
func.func @nearly_two(%0: tensor<3xf32>) -> (tensor<3xf32>) {
  %1 = nn.constant <2.25 : tensor<f32>>
  %2 = nn.pow %0, %1 : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32> loc("nearly_two")
  func.return %2 : tensor<3xf32>
}

// CHECK-LABEL: @adds_axes(
// CHECK: nn.pow
// WHY: 'adds_axes' {{.*}}: the exponent adds axes
func.func @adds_axes(%0: tensor<3xf32>) -> (tensor<1x3xf32>) {
  %1 = nn.constant <[[2.0]] : tensor<1x1xf32>>
  %2 = nn.pow %0, %1 : (tensor<3xf32>, tensor<1x1xf32>) -> tensor<1x3xf32> loc("adds_axes")
  func.return %2 : tensor<1x3xf32>
}
