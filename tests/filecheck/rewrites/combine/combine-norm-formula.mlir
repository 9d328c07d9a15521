// RUN: npuc-opt %s -p 'combine-norm-formula{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.layer_norm
// CHECK: nn.reduce_mean {{.*}}module.inner = "norm-formula"
// CHECK: nn.sub {{.*}}module.inner = "norm-formula"
// CHECK: nn.mul {{.*}}module.inner = "norm-formula"
// CHECK: nn.reduce_mean {{.*}}module.inner = "norm-formula"
// CHECK: nn.add {{.*}}module.inner = "norm-formula"
// CHECK: nn.sqrt {{.*}}module.inner = "norm-formula"
// CHECK: nn.reciprocal {{.*}}module.inner = "norm-formula"
// CHECK: nn.mul {{.*}}module.inner = "norm-formula"
// CHECK: nn.mul {{.*}}module.inner = "norm-formula"
// CHECK: nn.add {{.*}}module.result = "norm-formula"
// CHECK: func.return
func.func @matches(%0: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %1 = nn.constant <[0.5, 0.5, 0.5, 0.5] : tensor<4xf32>>
  %2 = nn.constant <[0.5, 0.5, 0.5, 0.5] : tensor<4xf32>>
  %3 = nn.layer_norm %0, %1, %2 : (tensor<3x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  %4 = nn.constant <[-1] : tensor<1xi64>>
  %5 = nn.reduce_mean %0, %4 : (tensor<3x4xf32>, tensor<1xi64>) -> tensor<3x1xf32>
  %6 = nn.sub %0, %5 : (tensor<3x4xf32>, tensor<3x1xf32>) -> tensor<3x4xf32>
  %7 = nn.mul %6, %6 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  %8 = nn.constant <[-1] : tensor<1xi64>>
  %9 = nn.reduce_mean %7, %8 : (tensor<3x4xf32>, tensor<1xi64>) -> tensor<3x1xf32>
  %10 = nn.constant <0.5 : tensor<f32>>
  %11 = nn.add %9, %10 : (tensor<3x1xf32>, tensor<f32>) -> tensor<3x1xf32>
  %12 = nn.sqrt %11 : (tensor<3x1xf32>) -> tensor<3x1xf32>
  %13 = nn.reciprocal %12 : (tensor<3x1xf32>) -> tensor<3x1xf32>
  %14 = nn.mul %6, %13 : (tensor<3x4xf32>, tensor<3x1xf32>) -> tensor<3x4xf32>
  %15 = nn.mul %14, %1 : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  %16 = nn.add %15, %2 : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  func.return %16 : tensor<3x4xf32>
}

// CHECK-LABEL: @other_variance(
// CHECK-NOT: module.
// WHY: 'other_variance' {{.*}}: the variance is that of another value
func.func @other_variance(%0: tensor<2x3xf32>, %1: tensor<2x3xf32>) -> (tensor<2x3xf32>) {
  %2 = nn.mul %1, %1 : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  %3 = nn.constant <[-1] : tensor<1xi64>>
  %4 = nn.reduce_mean %2, %3 : (tensor<2x3xf32>, tensor<1xi64>) -> tensor<2x1xf32>
  %5 = nn.constant <0.5 : tensor<f32>>
  %6 = nn.add %4, %5 : (tensor<2x1xf32>, tensor<f32>) -> tensor<2x1xf32>
  %7 = nn.sqrt %6 : (tensor<2x1xf32>) -> tensor<2x1xf32>
  %8 = nn.div %0, %7 : (tensor<2x3xf32>, tensor<2x1xf32>) -> tensor<2x3xf32> loc("other_variance")
  func.return %8 : tensor<2x3xf32>
}
