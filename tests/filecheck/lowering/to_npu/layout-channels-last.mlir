// RUN: npuc-opt %s -p 'layout-channels-last{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @same_padding(
// CHECK: npu.conv {{.*}}, %b route = "igemm" {{.*}} pads = [0, 0, 1, 1] :
// CHECK-NEXT: ^bb0
// CHECK-NEXT: nn.add
// CHECK: nn.transpose {{.*}} perm = [0, 3, 1, 2]
func.func @same_padding(%x: tensor<1x2x4x4xf32>, %w: tensor<6x2x2x2xf32>, %b: tensor<6xf32>) -> tensor<1x6x4x4xf32> {
  %y = nn.conv %x, %w, %b auto_pad = "SAME_UPPER" : (tensor<1x2x4x4xf32>, tensor<6x2x2x2xf32>, tensor<6xf32>) -> tensor<1x6x4x4xf32>
  func.return %y : tensor<1x6x4x4xf32>
}

// CHECK-LABEL: @brain_float(
// CHECK: nn.conv
// WHY: 'brain_float' {{.*}}: no kernel takes bfloat16
func.func @brain_float(%x: tensor<1x2x4x4xbf16>, %w: tensor<6x2x3x3xbf16>) -> tensor<1x6x2x2xbf16> {
  %y = nn.conv %x, %w : (tensor<1x2x4x4xbf16>, tensor<6x2x3x3xbf16>) -> tensor<1x6x2x2xbf16> loc("brain_float")
  func.return %y : tensor<1x6x2x2xbf16>
}
