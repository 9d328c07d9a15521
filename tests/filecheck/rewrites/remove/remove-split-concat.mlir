// RUN: npuc-opt %s -p remove-split-concat | filecheck %s

// CHECK-LABEL: @halves_and_more(
// CHECK-NEXT: nn.constant <[2, 2] : tensor<2xi64>>
// CHECK-NEXT: nn.split {{.*}} axis = 1 outputs = 2 {{.*}}-> (tensor<3x2xf32>, tensor<3x2xf32>)
// CHECK-NEXT: nn.relu {{.*}}-> tensor<3x2xf32>
// CHECK-NEXT: nn.concat {{.*}} axis = 1 {{.*}}-> tensor<3x6xf32>
// CHECK-NEXT: func.return
func.func @halves_and_more(%x: tensor<3x4xf32>) -> (tensor<3x6xf32>) {
  %0 = nn.constant <[2, 2] : tensor<2xi64>>
  %1, %2 = nn.split %x, %0 axis = 1 outputs = 2 : (tensor<3x4xf32>, tensor<2xi64>) -> (tensor<3x2xf32>, tensor<3x2xf32>)
  %3 = nn.relu %2 : (tensor<3x2xf32>) -> tensor<3x2xf32>
  %4 = nn.concat %1, %2, %3 axis = 1 : (tensor<3x2xf32>, tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x6xf32>
  func.return %4 : tensor<3x6xf32>
}

// CHECK-LABEL: @adjacent_slices(
// CHECK-NEXT: nn.constant <[0] : tensor<1xi64>>
// CHECK-NEXT: nn.constant <[3] : tensor<1xi64>>
// CHECK-NEXT: nn.constant <[1] : tensor<1xi64>>
// CHECK-NEXT: nn.slice {{.*}}-> tensor<3x3xf32>
// CHECK-NEXT: func.return
func.func @adjacent_slices(%x: tensor<3x4xf32>) -> (tensor<3x3xf32>) {
  %0 = nn.constant <[0] : tensor<1xi64>>
  %1 = nn.constant <[1] : tensor<1xi64>>
  %2 = nn.constant <[1] : tensor<1xi64>>
  %3 = nn.constant <[1] : tensor<1xi64>>
  %4 = nn.slice %x, %0, %1, %2, %3 : (tensor<3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x1xf32>
  %5 = nn.constant <[1] : tensor<1xi64>>
  %6 = nn.constant <[3] : tensor<1xi64>>
  %7 = nn.constant <[1] : tensor<1xi64>>
  %8 = nn.constant <[1] : tensor<1xi64>>
  %9 = nn.slice %x, %5, %6, %7, %8 : (tensor<3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x2xf32>
  %10 = nn.concat %4, %9 axis = 1 : (tensor<3x1xf32>, tensor<3x2xf32>) -> tensor<3x3xf32>
  func.return %10 : tensor<3x3xf32>
}

// CHECK-LABEL: @other_order(
// CHECK: nn.split
// CHECK: nn.concat
func.func @other_order(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0, %1 = nn.split %x axis = 1 outputs = 2 : (tensor<3x4xf32>) -> (tensor<3x2xf32>, tensor<3x2xf32>)
  %2 = nn.concat %1, %0 axis = 1 : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<3x4xf32>
  func.return %2 : tensor<3x4xf32>
}

// CHECK-LABEL: @other_axis(
// CHECK: nn.split
// CHECK: nn.concat
func.func @other_axis(%x: tensor<3x4xf32>) -> (tensor<6x2xf32>) {
  %0, %1 = nn.split %x axis = 1 outputs = 2 : (tensor<3x4xf32>) -> (tensor<3x2xf32>, tensor<3x2xf32>)
  %2 = nn.concat %0, %1 axis = 0 : (tensor<3x2xf32>, tensor<3x2xf32>) -> tensor<6x2xf32>
  func.return %2 : tensor<6x2xf32>
}
