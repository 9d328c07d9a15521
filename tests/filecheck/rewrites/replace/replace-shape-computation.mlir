// RUN: npuc-opt %s -p replace-shape-computation | filecheck %s

// CHECK-LABEL: @copied_batch(
// CHECK-NEXT: nn.constant <[0, 2, 3] : tensor<3xi64>>
// CHECK-NEXT: nn.reshape {{.*}}-> tensor<?x2x3xf32, ["N"]>
// CHECK-NEXT: func.return
func.func @copied_batch(%x: tensor<?x6xf32, ["N"]>) -> (tensor<?x2x3xf32, ["N"]>) {
  %0 = nn.shape %x end = 1 : (tensor<?x6xf32, ["N"]>) -> tensor<1xi64>
  %1 = nn.constant <[2, 3] : tensor<2xi64>>
  %2 = nn.concat %0, %1 axis = 0 : (tensor<1xi64>, tensor<2xi64>) -> tensor<3xi64>
  %3 = nn.reshape %x, %2 : (tensor<?x6xf32, ["N"]>, tensor<3xi64>) -> tensor<?x2x3xf32, ["N"]>
  func.return %3 : tensor<?x2x3xf32, ["N"]>
}

// CHECK-LABEL: @moved_extent(
// CHECK-NEXT: nn.constant <[6, -1] : tensor<2xi64>>
// CHECK-NEXT: nn.reshape {{.*}}-> tensor<6x?xf32, ["N"]>
// CHECK-NEXT: func.return
func.func @moved_extent(%x: tensor<?x6xf32, ["N"]>) -> (tensor<6x?xf32, ["N"]>) {
  %0 = nn.constant <[6] : tensor<1xi64>>
  %1 = nn.shape %x end = 1 : (tensor<?x6xf32, ["N"]>) -> tensor<1xi64>
  %2 = nn.concat %0, %1 axis = 0 : (tensor<1xi64>, tensor<1xi64>) -> tensor<2xi64>
  %3 = nn.reshape %x, %2 : (tensor<?x6xf32, ["N"]>, tensor<2xi64>) -> tensor<6x?xf32, ["N"]>
  func.return %3 : tensor<6x?xf32, ["N"]>
}

// CHECK-LABEL: @two_moved_extents(
// CHECK-NEXT: nn.shape {{.*}}-> tensor<2xi64>
// CHECK-NEXT: nn.constant <[1, 0] : tensor<2xi64>>
// CHECK-NEXT: nn.gather {{.*}}-> tensor<2xi64>
// CHECK-NEXT: nn.reshape {{.*}}-> tensor<?x?xf32, ["M", "N"]>
// CHECK-NEXT: func.return
func.func @two_moved_extents(%x: tensor<?x?xf32, ["N", "M"]>) -> (tensor<?x?xf32, ["M", "N"]>) {
  %0 = nn.shape %x : (tensor<?x?xf32, ["N", "M"]>) -> tensor<2xi64>
  %1 = nn.constant <[1, 0] : tensor<2xi64>>
  %2 = nn.gather %0, %1 : (tensor<2xi64>, tensor<2xi64>) -> tensor<2xi64>
  %3 = nn.reshape %x, %2 : (tensor<?x?xf32, ["N", "M"]>, tensor<2xi64>) -> tensor<?x?xf32, ["M", "N"]>
  func.return %3 : tensor<?x?xf32, ["M", "N"]>
}
