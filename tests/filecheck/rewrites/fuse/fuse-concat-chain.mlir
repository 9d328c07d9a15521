// RUN: npuc-opt %s -p fuse-concat-chain | filecheck %s

// CHECK-LABEL: @nested_concat(
// CHECK-NEXT: nn.relu {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.concat {{.*}} axis = 1 {{.*}}-> tensor<3x12xf32>
// CHECK-NEXT: func.return
func.func @nested_concat(%x: tensor<3x4xf32>) -> (tensor<3x12xf32>) {
  %0 = nn.relu %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %1 = nn.concat %0, %x axis = -1 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x8xf32>
  %2 = nn.concat %x, %1 axis = 1 : (tensor<3x4xf32>, tensor<3x8xf32>) -> tensor<3x12xf32>
  func.return %2 : tensor<3x12xf32>
}

// CHECK-LABEL: @other_axis(
// CHECK: nn.concat
// CHECK: nn.concat
func.func @other_axis(%x: tensor<3x4xf32>, %y: tensor<3x8xf32>) -> (tensor<6x8xf32>) {
  %0 = nn.concat %x, %x axis = 1 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x8xf32>
  %1 = nn.concat %0, %y axis = 0 : (tensor<3x8xf32>, tensor<3x8xf32>) -> tensor<6x8xf32>
  func.return %1 : tensor<6x8xf32>
}
