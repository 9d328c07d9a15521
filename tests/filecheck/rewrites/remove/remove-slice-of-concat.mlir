// RUN: npuc-opt %s -p remove-slice-of-concat | filecheck %s

// CHECK-LABEL: @inside_second_input(
// CHECK-NEXT: nn.constant <[1] : tensor<1xi64>>
// CHECK-NEXT: nn.constant <[3] : tensor<1xi64>>
// CHECK-NEXT: nn.constant <[1] : tensor<1xi64>>
// CHECK-NEXT: nn.slice {{.*}}-> tensor<3x2xf32>
// CHECK-NEXT: func.return
func.func @inside_second_input(%x: tensor<3x4xf32>) -> (tensor<3x2xf32>) {
  %0 = nn.relu %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  %1 = nn.concat %0, %x axis = 1 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x8xf32>
  %2 = nn.constant <[5] : tensor<1xi64>>
  %3 = nn.constant <[7] : tensor<1xi64>>
  %4 = nn.constant <[1] : tensor<1xi64>>
  %5 = nn.constant <[1] : tensor<1xi64>>
  %6 = nn.slice %1, %2, %3, %4, %5 : (tensor<3x8xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x2xf32>
  func.return %6 : tensor<3x2xf32>
}

// CHECK-LABEL: @backwards(
// CHECK-NEXT: nn.constant <[3] : tensor<1xi64>>
// CHECK-NEXT: nn.constant <[-2147483647] : tensor<1xi64>>
// CHECK-NEXT: nn.constant <[1] : tensor<1xi64>>
// CHECK-NEXT: nn.constant <[-1] : tensor<1xi64>>
// CHECK-NEXT: nn.slice {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @backwards(%x: tensor<3x4xf32>, %y: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.concat %x, %y axis = 1 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x8xf32>
  %1 = nn.constant <[7] : tensor<1xi64>>
  %2 = nn.constant <[3] : tensor<1xi64>>
  %3 = nn.constant <[1] : tensor<1xi64>>
  %4 = nn.constant <[-1] : tensor<1xi64>>
  %5 = nn.slice %0, %1, %2, %3, %4 : (tensor<3x8xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x4xf32>
  func.return %5 : tensor<3x4xf32>
}

// CHECK-LABEL: @straddles(
// CHECK: nn.concat
// CHECK: nn.slice
func.func @straddles(%x: tensor<3x4xf32>, %y: tensor<3x4xf32>) -> (tensor<3x2xf32>) {
  %0 = nn.concat %x, %y axis = 1 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x8xf32>
  %1 = nn.constant <[3] : tensor<1xi64>>
  %2 = nn.constant <[5] : tensor<1xi64>>
  %3 = nn.constant <[1] : tensor<1xi64>>
  %4 = nn.constant <[1] : tensor<1xi64>>
  %5 = nn.slice %0, %1, %2, %3, %4 : (tensor<3x8xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x2xf32>
  func.return %5 : tensor<3x2xf32>
}
