// RUN: npuc-opt %s -p fuse-slices-to-split | filecheck %s

// CHECK-LABEL: @two_slices(
// CHECK-NEXT: nn.constant <[1, 3] : tensor<2xi64>>
// CHECK-NEXT: nn.split {{.*}} axis = 1 outputs = 2 {{.*}}-> (tensor<3x1xf32>, tensor<3x3xf32>)
// CHECK-NEXT: func.return
func.func @two_slices(%x: tensor<3x4xf32>) -> (tensor<3x3xf32>, tensor<3x1xf32>) {
  %0 = nn.constant <[1] : tensor<1xi64>>
  %1 = nn.constant <[4] : tensor<1xi64>>
  %2 = nn.constant <[1] : tensor<1xi64>>
  %3 = nn.constant <[1] : tensor<1xi64>>
  %4 = nn.slice %x, %0, %1, %2, %3 : (tensor<3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x3xf32>
  %5 = nn.constant <[0] : tensor<1xi64>>
  %6 = nn.constant <[1] : tensor<1xi64>>
  %7 = nn.constant <[1] : tensor<1xi64>>
  %8 = nn.constant <[1] : tensor<1xi64>>
  %9 = nn.slice %x, %5, %6, %7, %8 : (tensor<3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x1xf32>
  func.return %4, %9 : tensor<3x3xf32>, tensor<3x1xf32>
}

// CHECK-LABEL: @gap(
// CHECK: nn.slice
// CHECK: nn.slice
func.func @gap(%x: tensor<3x4xf32>) -> (tensor<3x1xf32>, tensor<3x2xf32>) {
  %0 = nn.constant <[0] : tensor<1xi64>>
  %1 = nn.constant <[1] : tensor<1xi64>>
  %2 = nn.constant <[1] : tensor<1xi64>>
  %3 = nn.constant <[1] : tensor<1xi64>>
  %4 = nn.slice %x, %0, %1, %2, %3 : (tensor<3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x1xf32>
  %5 = nn.constant <[2] : tensor<1xi64>>
  %6 = nn.constant <[4] : tensor<1xi64>>
  %7 = nn.constant <[1] : tensor<1xi64>>
  %8 = nn.constant <[1] : tensor<1xi64>>
  %9 = nn.slice %x, %5, %6, %7, %8 : (tensor<3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x2xf32>
  func.return %4, %9 : tensor<3x1xf32>, tensor<3x2xf32>
}

// CHECK-LABEL: @overlap(
// CHECK: nn.slice
// CHECK: nn.slice
func.func @overlap(%x: tensor<3x4xf32>) -> (tensor<3x3xf32>, tensor<3x2xf32>) {
  %0 = nn.constant <[0] : tensor<1xi64>>
  %1 = nn.constant <[3] : tensor<1xi64>>
  %2 = nn.constant <[1] : tensor<1xi64>>
  %3 = nn.constant <[1] : tensor<1xi64>>
  %4 = nn.slice %x, %0, %1, %2, %3 : (tensor<3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x3xf32>
  %5 = nn.constant <[2] : tensor<1xi64>>
  %6 = nn.constant <[4] : tensor<1xi64>>
  %7 = nn.constant <[1] : tensor<1xi64>>
  %8 = nn.constant <[1] : tensor<1xi64>>
  %9 = nn.slice %x, %5, %6, %7, %8 : (tensor<3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x2xf32>
  func.return %4, %9 : tensor<3x3xf32>, tensor<3x2xf32>
}
