// RUN: npuc-opt %s -p remove-redundant-clamp | filecheck %s

// CHECK-LABEL: @clipped_sigmoid(
// CHECK-NEXT: nn.sigmoid {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @clipped_sigmoid(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.sigmoid %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %1 = nn.constant <0.0 : tensor<f32>>
  %2 = nn.constant <6.0 : tensor<f32>>
  %3 = nn.clip %0, %1, %2 : (tensor<3x4xf32>, tensor<f32>, tensor<f32>) -> tensor<3x4xf32>
  func.return %3 : tensor<3x4xf32>
}

// CHECK-LABEL: @floor_twice(
// CHECK-NEXT: nn.floor {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @floor_twice(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.floor %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %1 = nn.floor %0 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}

// CHECK-LABEL: @may_be_negative(
// CHECK: nn.tanh
// CHECK: nn.relu
func.func @may_be_negative(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.tanh %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %1 = nn.relu %0 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}
