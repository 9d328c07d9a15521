// RUN: npuc-opt %s -p 'decompose-leaky-relu{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.max
// CHECK: nn.min
// CHECK: nn.mul
// CHECK: nn.add
// CHECK: func.return
func.func @matches(%0: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %1 = nn.leaky_relu %0 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}

// CHECK-LABEL: @infinite_slope(
// CHECK: nn.prelu
// WHY: 'infinite_slope' {{.*}}: the slope is not finite
func.func @infinite_slope(%0: tensor<3xf32>) -> (tensor<3xf32>) {
  %1 = nn.constant <inf : tensor<f32>>
  %2 = nn.prelu %0, %1 : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32> loc("infinite_slope")
  func.return %2 : tensor<3xf32>
}
