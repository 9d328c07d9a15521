// RUN: npuc-opt %s -p remove-static-shape | filecheck %s

// CHECK-LABEL: @static_part(
// CHECK-NEXT: nn.constant <[4] : tensor<1xi64>>
// CHECK-NEXT: func.return
func.func @static_part(%x: tensor<?x4xf32, ["N"]>) -> (tensor<1xi64>) {
  %0 = nn.shape %x : (tensor<?x4xf32, ["N"]>) -> tensor<2xi64>
  %1 = nn.constant <[1] : tensor<1xi64>>
  %2 = nn.gather %0, %1 : (tensor<2xi64>, tensor<1xi64>) -> tensor<1xi64>
  func.return %2 : tensor<1xi64>
}

// CHECK-LABEL: @from_start(
// CHECK-NEXT: nn.constant <[4, 5] : tensor<2xi64>>
// CHECK-NEXT: func.return
func.func @from_start(%x: tensor<?x4x5xf32, ["N"]>) -> (tensor<2xi64>) {
  %0 = nn.shape %x start = 1 : (tensor<?x4x5xf32, ["N"]>) -> tensor<2xi64>
  func.return %0 : tensor<2xi64>
}

// CHECK-LABEL: @symbolic_extent(
// CHECK-NEXT: nn.shape {{.*}}-> tensor<2xi64>
// CHECK-NEXT: nn.constant <[0] : tensor<1xi64>>
// CHECK-NEXT: nn.gather {{.*}}-> tensor<1xi64>
// CHECK-NEXT: func.return
func.func @symbolic_extent(%x: tensor<?x4xf32, ["N"]>) -> (tensor<1xi64>) {
  %0 = nn.shape %x : (tensor<?x4xf32, ["N"]>) -> tensor<2xi64>
  %1 = nn.constant <[0] : tensor<1xi64>>
  %2 = nn.gather %0, %1 : (tensor<2xi64>, tensor<1xi64>) -> tensor<1xi64>
  func.return %2 : tensor<1xi64>
}
