// RUN: npuc-opt %s -p 'quant-equalize-layers' | filecheck %s

// CHECK-LABEL: @unbalanced(
// CHECK: nn.constant
// CHECK-NOT: 4096
// CHECK: func.return
func.func @unbalanced(%x: tensor<1x1x2xf32>) -> tensor<1x1x2xf32> {
  %a = nn.constant <[[[4096.0]], [[1.0]]] : tensor<2x1x1xf32>>
  %b = nn.constant <[[[1.0], [1.0]]] : tensor<1x2x1xf32>>
  %c = nn.conv %x, %a : (tensor<1x1x2xf32>, tensor<2x1x1xf32>) -> tensor<1x2x2xf32>
  %r = nn.relu %c : (tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
  %y = nn.conv %r, %b : (tensor<1x2x2xf32>, tensor<1x2x1xf32>) -> tensor<1x1x2xf32>
  func.return %y : tensor<1x1x2xf32>
}

// CHECK-LABEL: @activation_does_not_commute(
// CHECK: 4096
func.func @activation_does_not_commute(%x: tensor<1x1x2xf32>) -> tensor<1x1x2xf32> {
  %a = nn.constant <[[[4096.0]], [[1.0]]] : tensor<2x1x1xf32>>
  %b = nn.constant <[[[1.0], [1.0]]] : tensor<1x2x1xf32>>
  %c = nn.conv %x, %a : (tensor<1x1x2xf32>, tensor<2x1x1xf32>) -> tensor<1x2x2xf32>
  %r = nn.tanh %c : (tensor<1x2x2xf32>) -> tensor<1x2x2xf32>
  %y = nn.conv %r, %b : (tensor<1x2x2xf32>, tensor<1x2x1xf32>) -> tensor<1x1x2xf32>
  func.return %y : tensor<1x1x2xf32>
}
