// RUN: npuc-opt %s -p 'layout-align-ranks{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.unsqueeze
// CHECK: nn.add
// CHECK: func.return
func.func @matches(%0: tensor<2x3x4xf32>, %1: tensor<4xf32>) -> (tensor<2x3x4xf32>) {
  %2 = nn.add %0, %1 : (tensor<2x3x4xf32>, tensor<4xf32>) -> tensor<2x3x4xf32>
  func.return %2 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @scalar(
// CHECK: nn.add
// WHY: 'scalar' {{.*}}: the target runs it as it is
func.func @scalar(%0: tensor<2x3xf32>) -> (tensor<2x3xf32>) {
  %1 = nn.constant <1.0 : tensor<f32>>
  %2 = nn.add %0, %1 : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32> loc("scalar")
  func.return %2 : tensor<2x3xf32>
}
