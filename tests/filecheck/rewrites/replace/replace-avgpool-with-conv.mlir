// RUN: npuc-opt %s -p 'replace-avgpool-with-conv{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.conv
// CHECK: func.return
func.func @matches(%0: tensor<1x2x4x4xf32>) -> (tensor<1x2x4x4xf32>) {
  %1 = nn.average_pool %0 pads = [1, 1, 0, 1] kernel_shape = [2, 3] count_include_pad = true : (tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32>
  func.return %1 : tensor<1x2x4x4xf32>
}

// CHECK-LABEL: @padding_not_counted(
// CHECK: nn.average_pool
// WHY: 'padding_not_counted' {{.*}}: windows at the border average fewer cells
func.func @padding_not_counted(%0: tensor<1x2x4x4xf32>) -> (tensor<1x2x4x4xf32>) {
  %1 = nn.average_pool %0 pads = [1, 1, 0, 0] kernel_shape = [2, 2] : (tensor<1x2x4x4xf32>) -> tensor<1x2x4x4xf32> loc("padding_not_counted")
  func.return %1 : tensor<1x2x4x4xf32>
}
