// RUN: npuc-opt %s -p remove-identity | filecheck %s

// CHECK-LABEL: @chain(
// CHECK-NEXT: func.return %x
func.func @chain(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y = nn.identity %x : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %z = nn.identity %y : (tensor<2x2xf32>) -> tensor<2x2xf32>
  func.return %z : tensor<2x2xf32>
}

// CHECK-LABEL: @other_views_stay(
// CHECK-NEXT: nn.flatten
func.func @other_views_stay(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y = nn.flatten %x : (tensor<2x2xf32>) -> tensor<2x2xf32>
  func.return %y : tensor<2x2xf32>
}
