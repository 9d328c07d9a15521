// RUN: npuc-opt %s -p 'replace-depthwise-route{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @multiplier(
// CHECK: npu.depthwise_conv {{.*}} route = "depthwise" {{.*}} : (tensor<1x4x4x2xf32>, tensor<3x3x6xf32>) -> tensor<1x2x2x6xf32>
func.func @multiplier(%x: tensor<1x2x4x4xf32>, %w: tensor<6x1x3x3xf32>) -> tensor<1x6x2x2xf32> {
  %y = nn.conv %x, %w group = 2 : (tensor<1x2x4x4xf32>, tensor<6x1x3x3xf32>) -> tensor<1x6x2x2xf32>
  func.return %y : tensor<1x6x2x2xf32>
}

// CHECK-LABEL: @two_channels_a_group(
// CHECK: nn.conv
// WHY: 'two_channels_a_group' {{.*}}: it takes the igemm route
func.func @two_channels_a_group(%x: tensor<1x4x4x4xf32>, %w: tensor<6x2x3x3xf32>) -> tensor<1x6x2x2xf32> {
  %y = nn.conv %x, %w group = 2 : (tensor<1x4x4x4xf32>, tensor<6x2x3x3xf32>) -> tensor<1x6x2x2xf32> loc("two_channels_a_group")
  func.return %y : tensor<1x6x2x2xf32>
}
