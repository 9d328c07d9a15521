// RUN: npuc-opt %s -p remove-explicit-broadcast | filecheck %s

// CHECK-LABEL: @expanded_addend(
// CHECK-NEXT: nn.add {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @expanded_addend(%x: tensor<3x4xf32>, %y: tensor<3x1xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <[3, 4] : tensor<2xi64>>
  %1 = nn.expand %y, %0 : (tensor<3x1xf32>, tensor<2xi64>) -> tensor<3x4xf32>
  %2 = nn.add %x, %1 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %2 : tensor<3x4xf32>
}

// CHECK-LABEL: @sets_the_shape(
// CHECK: nn.expand
// CHECK: nn.add
func.func @sets_the_shape(%x: tensor<3x1xf32>, %y: tensor<3x1xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <[3, 4] : tensor<2xi64>>
  %1 = nn.expand %y, %0 : (tensor<3x1xf32>, tensor<2xi64>) -> tensor<3x4xf32>
  %2 = nn.add %x, %1 : (tensor<3x1xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %2 : tensor<3x4xf32>
}
