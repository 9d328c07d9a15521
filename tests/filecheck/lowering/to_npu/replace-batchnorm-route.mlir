// RUN: npuc-opt %s -p 'replace-batchnorm-route{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @known_variance(
// CHECK-NOT: nn.batch_norm
// CHECK: nn.sub %x
// CHECK: nn.mul
// CHECK: nn.add
func.func @known_variance(%x: tensor<1x2x3xf32>, %s: tensor<2xf32>, %b: tensor<2xf32>, %m: tensor<2xf32>) -> tensor<1x2x3xf32> {
  %v = nn.constant <[1.0, 4.0] : tensor<2xf32>>
  %y = nn.batch_norm %x, %s, %b, %m, %v : (tensor<1x2x3xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x3xf32>
  func.return %y : tensor<1x2x3xf32>
}

// CHECK-LABEL: @fed_variance(
// CHECK: nn.batch_norm
// WHY: 'fed_variance' {{.*}}: the variance
func.func @fed_variance(%x: tensor<1x2x3xf32>, %s: tensor<2xf32>, %b: tensor<2xf32>, %m: tensor<2xf32>, %v: tensor<2xf32>) -> tensor<1x2x3xf32> {
  %y = nn.batch_norm %x, %s, %b, %m, %v : (tensor<1x2x3xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<1x2x3xf32> loc("fed_variance")
  func.return %y : tensor<1x2x3xf32>
}
