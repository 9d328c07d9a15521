// RUN: npuc-opt %s -p lower | filecheck %s
// RUN: npuc-opt %s -p 'lower{disable=winograd}' | filecheck %s --check-prefix OFF

// One loop takes a band of tiles through two transforms, the products, and two more transforms.
// CHECK-LABEL: @three_by_three(
// CHECK: route = "winograd"
// CHECK: loop.parallel
// CHECK-COUNT-2: loop.map {{.*}} outputs = 6
// CHECK: loop.matmul
// CHECK-COUNT-2: loop.map {{.*}} outputs = 4
// OFF-LABEL: @three_by_three(
// OFF-NOT: winograd
// OFF: route = "igemm"
func.func @three_by_three(%x: tensor<1x32x34x34xf32>) -> tensor<1x32x32x32xf32> {
  %shape = nn.constant <[32, 32, 3, 3] : tensor<4xi64>>
  %one = nn.constant <1.0 : tensor<f32>>
  %w = nn.expand %one, %shape : (tensor<f32>, tensor<4xi64>) -> tensor<32x32x3x3xf32>
  %y = nn.conv %x, %w : (tensor<1x32x34x34xf32>, tensor<32x32x3x3xf32>) -> tensor<1x32x32x32xf32>
  func.return %y : tensor<1x32x32x32xf32>
}

// CHECK-LABEL: @fed_weights(
// CHECK-NOT: winograd
// CHECK: route = "igemm"
func.func @fed_weights(%x: tensor<1x32x34x34xf32>, %w: tensor<32x32x3x3xf32>) -> tensor<1x32x32x32xf32> {
  %y = nn.conv %x, %w : (tensor<1x32x34x34xf32>, tensor<32x32x3x3xf32>) -> tensor<1x32x32x32xf32>
  func.return %y : tensor<1x32x32x32xf32>
}
