// RUN: npuc-opt %s -p fuse-slice-chain | filecheck %s

// CHECK-LABEL: @reversed_stride(
// CHECK-NEXT: nn.constant <[7] : tensor<1xi64>>
// CHECK-NEXT: nn.constant <[0] : tensor<1xi64>>
// CHECK-NEXT: nn.constant <[0] : tensor<1xi64>>
// CHECK-NEXT: nn.constant <[-2] : tensor<1xi64>>
// CHECK-NEXT: nn.slice {{.*}}-> tensor<4x3xf32>
// CHECK-NEXT: func.return
func.func @reversed_stride(%x: tensor<10x3xf32>) -> (tensor<4x3xf32>) {
  %0 = nn.constant <[1] : tensor<1xi64>>
  %1 = nn.constant <[9] : tensor<1xi64>>
  %2 = nn.constant <[0] : tensor<1xi64>>
  %3 = nn.constant <[2] : tensor<1xi64>>
  %4 = nn.slice %x, %0, %1, %2, %3 : (tensor<10x3xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<4x3xf32>
  %5 = nn.constant <[-1] : tensor<1xi64>>
  %6 = nn.constant <[-100] : tensor<1xi64>>
  %7 = nn.constant <[0] : tensor<1xi64>>
  %8 = nn.constant <[-1] : tensor<1xi64>>
  %9 = nn.slice %4, %5, %6, %7, %8 : (tensor<4x3xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<4x3xf32>
  func.return %9 : tensor<4x3xf32>
}

// CHECK-LABEL: @two_axes(
// CHECK-NEXT: nn.constant <[1, 0] : tensor<2xi64>>
// CHECK-NEXT: nn.constant <[3, -1] : tensor<2xi64>>
// CHECK-NEXT: nn.constant <[0, 1] : tensor<2xi64>>
// CHECK-NEXT: nn.slice {{.*}}-> tensor<?x?xf32, ["=max(min(N, 3) - 1, 0)", "=max(M - 1, 0)"]>
// CHECK-NEXT: func.return
func.func @two_axes(%x: tensor<?x?xf32, ["N", "M"]>) -> (tensor<?x?xf32>) {
  %0 = nn.constant <[1] : tensor<1xi64>>
  %1 = nn.constant <[3] : tensor<1xi64>>
  %2 = nn.constant <[0] : tensor<1xi64>>
  %3 = nn.constant <[1] : tensor<1xi64>>
  %4 = nn.slice %x, %0, %1, %2, %3 : (tensor<?x?xf32, ["N", "M"]>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x?xf32, ["", "M"]>
  %5 = nn.constant <[0] : tensor<1xi64>>
  %6 = nn.constant <[-1] : tensor<1xi64>>
  %7 = nn.constant <[1] : tensor<1xi64>>
  %8 = nn.constant <[1] : tensor<1xi64>>
  %9 = nn.slice %4, %5, %6, %7, %8 : (tensor<?x?xf32, ["", "M"]>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x?xf32>
  func.return %9 : tensor<?x?xf32>
}

// CHECK-LABEL: @one_symbolic_axis(
// CHECK: nn.slice
// CHECK: nn.slice
func.func @one_symbolic_axis(%x: tensor<?x4xf32, ["N"]>) -> (tensor<?x4xf32>) {
  %0 = nn.constant <[1] : tensor<1xi64>>
  %1 = nn.constant <[5] : tensor<1xi64>>
  %2 = nn.constant <[0] : tensor<1xi64>>
  %3 = nn.constant <[1] : tensor<1xi64>>
  %4 = nn.slice %x, %0, %1, %2, %3 : (tensor<?x4xf32, ["N"]>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x4xf32>
  %5 = nn.constant <[0] : tensor<1xi64>>
  %6 = nn.constant <[-1] : tensor<1xi64>>
  %7 = nn.constant <[0] : tensor<1xi64>>
  %8 = nn.constant <[1] : tensor<1xi64>>
  %9 = nn.slice %4, %5, %6, %7, %8 : (tensor<?x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<?x4xf32>
  func.return %9 : tensor<?x4xf32>
}
