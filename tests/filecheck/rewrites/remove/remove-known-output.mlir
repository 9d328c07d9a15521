// RUN: npuc-opt %s -p remove-known-output | filecheck %s

// CHECK-LABEL: @piece_of_zeros(
// CHECK-NEXT: nn.constant <[3, 4] : tensor<2xi64>>
// CHECK-NEXT: nn.constant_of_shape {{.*}} value = #nn.tensor<[0.0] : tensor<1xf32>> {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.add {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @piece_of_zeros(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <[6, 4] : tensor<2xi64>>
  %1 = nn.constant_of_shape %0 : (tensor<2xi64>) -> tensor<6x4xf32>
  %2 = nn.constant <[0] : tensor<1xi64>>
  %3 = nn.constant <[3] : tensor<1xi64>>
  %4 = nn.constant <[0] : tensor<1xi64>>
  %5 = nn.constant <[1] : tensor<1xi64>>
  %6 = nn.slice %1, %2, %3, %4, %5 : (tensor<6x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x4xf32>
  %7 = nn.add %x, %6 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %7 : tensor<3x4xf32>
}

// CHECK-LABEL: @and_false(
// CHECK-NEXT: nn.constant <[] : tensor<0xi64>>
// CHECK-NEXT: nn.constant_of_shape {{.*}} value = #nn.tensor<[false] : tensor<1xi1>> {{.*}}-> tensor<i1>
// CHECK-NEXT: func.return
func.func @and_false(%x: tensor<i1>) -> (tensor<i1>) {
  %0 = nn.constant <false : tensor<i1>>
  %1 = nn.and %0, %x : (tensor<i1>, tensor<i1>) -> tensor<i1>
  func.return %1 : tensor<i1>
}

// CHECK-LABEL: @float_times_zero(
// CHECK: nn.mul
func.func @float_times_zero(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <0.0 : tensor<f32>>
  %1 = nn.mul %x, %0 : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}
