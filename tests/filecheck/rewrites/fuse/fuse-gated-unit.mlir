// RUN: npuc-opt %s -p fuse-gated-unit | filecheck %s

// CHECK-LABEL: @second_half_gates(
// CHECK: nn.glu {{.*}}axis = 1
// CHECK-NEXT: func.return
func.func @second_half_gates(%0: tensor<4x4xf32>) -> (tensor<4x2xf32>) {
  %1, %2 = nn.split %0 axis = 1 num_outputs = 2 outputs = 2 : (tensor<4x4xf32>) -> (tensor<4x2xf32>, tensor<4x2xf32>)
  %3 = nn.sigmoid %2 : (tensor<4x2xf32>) -> tensor<4x2xf32>
  %4 = nn.mul %1, %3 : (tensor<4x2xf32>, tensor<4x2xf32>) -> tensor<4x2xf32>
  func.return %4 : tensor<4x2xf32>
}

// CHECK-LABEL: @first_half_gates(
// CHECK: nn.sigmoid
// CHECK: nn.mul
// CHECK-NEXT: func.return
func.func @first_half_gates(%0: tensor<4x4xf32>) -> (tensor<4x2xf32>) {
  %1, %2 = nn.split %0 axis = 1 num_outputs = 2 outputs = 2 : (tensor<4x4xf32>) -> (tensor<4x2xf32>, tensor<4x2xf32>)
  %3 = nn.sigmoid %1 : (tensor<4x2xf32>) -> tensor<4x2xf32>
  %4 = nn.mul %2, %3 : (tensor<4x2xf32>, tensor<4x2xf32>) -> tensor<4x2xf32>
  func.return %4 : tensor<4x2xf32>
}
