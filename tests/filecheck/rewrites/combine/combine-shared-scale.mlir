// RUN: npuc-opt %s -p 'combine-shared-scale{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.transpose {{.*}}module.shared_scale
// CHECK: func.return
func.func @matches(%0: tensor<3x4xf32>) -> (tensor<4x3xf32>) {
  %1 = nn.transpose %0 : (tensor<3x4xf32>) -> tensor<4x3xf32>
  func.return %1 : tensor<4x3xf32>
}

// CHECK-LABEL: @filled_with_nine(
// CHECK-NOT: module.
// WHY: 'filled_with_nine' {{.*}}: the fill is not 0, which alone every scale can represent
func.func @filled_with_nine(%0: tensor<3xf32>) -> (tensor<5xf32>) {
  %1 = nn.constant <[1, 1] : tensor<2xi64>>
  %2 = nn.constant <9.0 : tensor<f32>>
  %3 = nn.pad %0, %1, %2 : (tensor<3xf32>, tensor<2xi64>, tensor<f32>) -> tensor<5xf32> loc("filled_with_nine")
  func.return %3 : tensor<5xf32>
}

// CHECK-LABEL: @bilinear(
// CHECK-NOT: module.
// WHY: 'bilinear' {{.*}}: it makes new values
func.func @bilinear(%0: tensor<1x2x4x4xf32>) -> (tensor<1x2x8x8xf32>) {
  %1 = nn.constant <[1.0, 1.0, 2.0, 2.0] : tensor<4xf32>>
  %2 = nn.resize %0, _, %1 mode = "linear" : (tensor<1x2x4x4xf32>, tensor<4xf32>) -> tensor<1x2x8x8xf32> loc("bilinear")
  func.return %2 : tensor<1x2x8x8xf32>
}
