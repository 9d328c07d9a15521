// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @gru(
// CHECK: nn.gru %a, %b, %c direction = "reverse" outputs = 2 : (tensor<?x1x2xf32>, tensor<1x9x2xf32>, tensor<1x9x3xf32>) -> (tensor<?x1x1x3xf32>, tensor<1x1x3xf32>)
func.func @gru(%a: tensor<?x1x2xf32>, %b: tensor<1x9x2xf32>, %c: tensor<1x9x3xf32>) -> (tensor<?x1x1x3xf32>, tensor<1x1x3xf32>) {
  %y, %z = nn.gru %a, %b, %c direction = "reverse" outputs = 2 : (tensor<?x1x2xf32>, tensor<1x9x2xf32>, tensor<1x9x3xf32>) -> (tensor<?x1x1x3xf32>, tensor<1x1x3xf32>)
  func.return %y, %z : tensor<?x1x1x3xf32>, tensor<1x1x3xf32>
}
