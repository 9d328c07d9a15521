// RUN: npuc-opt %s -p 'decompose-div{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.reciprocal
// CHECK: nn.mul
// CHECK: func.return
func.func @matches(%0: tensor<3x4xf32>, %1: tensor<4xf32>) -> (tensor<3x4xf32>) {
  %2 = nn.div %0, %1 : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  func.return %2 : tensor<3x4xf32>
}

// CHECK-LABEL: @integers(
// CHECK: nn.div
// WHY: 'integers' {{.*}}: the elements are not floats
func.func @integers(%0: tensor<3xi32>, %1: tensor<3xi32>) -> (tensor<3xi32>) {
  %2 = nn.div %0, %1 : (tensor<3xi32>, tensor<3xi32>) -> tensor<3xi32> loc("integers")
  func.return %2 : tensor<3xi32>
}

// CHECK-LABEL: @by_constant(
// CHECK: nn.div
// WHY: 'by_constant' {{.*}}: the divisor is a constant
func.func @by_constant(%0: tensor<3xf32>) -> (tensor<3xf32>) {
  %1 = nn.constant <2.0 : tensor<f32>>
  %2 = nn.div %0, %1 : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32> loc("by_constant")
  func.return %2 : tensor<3xf32>
}
