// RUN: npuc-opt %s -p remove-unused-pieces | filecheck %s

// CHECK-LABEL: @one_piece_used(
// CHECK-NEXT: nn.constant <[1] : tensor<1xi64>>
// CHECK-NEXT: nn.constant <[4] : tensor<1xi64>>
// CHECK-NEXT: nn.constant <[1] : tensor<1xi64>>
// CHECK-NEXT: nn.slice {{.*}}-> tensor<3x3xf32>
// CHECK-NEXT: func.return
func.func @one_piece_used(%x: tensor<3x4xf32>) -> (tensor<3x3xf32>) {
  %0 = nn.constant <[1, 3] : tensor<2xi64>>
  %1, %2 = nn.split %x, %0 axis = 1 outputs = 2 : (tensor<3x4xf32>, tensor<2xi64>) -> (tensor<3x1xf32>, tensor<3x3xf32>)
  func.return %2 : tensor<3x3xf32>
}

// CHECK-LABEL: @both_used(
// CHECK: nn.split
func.func @both_used(%x: tensor<3x4xf32>) -> (tensor<3x2xf32>, tensor<3x2xf32>) {
  %0, %1 = nn.split %x axis = 1 outputs = 2 : (tensor<3x4xf32>) -> (tensor<3x2xf32>, tensor<3x2xf32>)
  func.return %0, %1 : tensor<3x2xf32>, tensor<3x2xf32>
}
