// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @windows
// CHECK-NEXT: nn.conv %x, %w strides = [2, 2] pads = [1, 1, 1, 1] group = 4 : (tensor<1x4x8x8xf32>, tensor<4x1x3x3xf32>) -> tensor<1x4x4x4xf32>
// CHECK-NEXT: nn.max_pool %conv auto_pad = "SAME_UPPER" kernel_shape = [2, 2] :
// CHECK-NEXT: nn.average_pool %max kernel_shape = [2, 2] count_include_pad = true :
func.func @windows(%x: tensor<1x4x8x8xf32>, %w: tensor<4x1x3x3xf32>) {
  %conv = nn.conv %x, %w group = 4 strides = [2, 2] pads = [1, 1, 1, 1] : (tensor<1x4x8x8xf32>, tensor<4x1x3x3xf32>) -> tensor<1x4x4x4xf32>
  %max = nn.max_pool %conv kernel_shape = [2, 2] auto_pad = "SAME_UPPER" : (tensor<1x4x4x4xf32>) -> tensor<1x4x4x4xf32>
  %mean = nn.average_pool %max kernel_shape = [2, 2] count_include_pad = true : (tensor<1x4x4x4xf32>) -> tensor<1x4x3x3xf32>
  func.return
}

// CHECK-LABEL: @omitted_operand
// CHECK-NEXT: nn.clip %x, _, %high :
func.func @omitted_operand(%x: tensor<2xf32>, %high: tensor<f32>) {
  %y = nn.clip %x, _, %high : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  func.return
}

// CHECK-LABEL: @float_properties
// CHECK-NEXT: alpha = -inf beta = nan :
// CHECK-NEXT: alpha = 1.0e-05 beta = -0.0 :
func.func @float_properties(%x: tensor<2xf32>) {
  %y = nn.hard_sigmoid %x alpha = -inf beta = nan : (tensor<2xf32>) -> tensor<2xf32>
  %z = nn.hard_sigmoid %x alpha = 0.00001 beta = -0.0 : (tensor<2xf32>) -> tensor<2xf32>
  func.return
}

// CHECK-LABEL: @constants
// CHECK-NEXT: <[inf, -inf, nan, -0.0, 0.1] : tensor<5xf32>>
// CHECK-NEXT: <"0x0100c07f" : tensor<f32>>
// CHECK-NEXT: [1, 2], [3, 255]] : tensor<2x2xui8>>
// CHECK-NEXT: <[true, false] : tensor<2xi1>>
// CHECK-NEXT: <0.5 : tensor<64x64xbf16>>
// CHECK-NEXT: <[] : tensor<0x3xi64>>
// CHECK-NEXT: <"sha256:{{[0-9a-f]+}}" : tensor<17xi4>>
func.func @constants() {
  %special = nn.constant <[inf, -inf, nan, -0.0, 0.1] : tensor<5xf32>>
  %payload = nn.constant <"0x0100c07f" : tensor<f32>>
  %flat = nn.constant <[1, 2, 3, 255] : tensor<2x2xui8>>
  %flags = nn.constant <[true, false] : tensor<2xi1>>
  %splat = nn.constant <0.5 : tensor<64x64xbf16>>
  %empty = nn.constant <[] : tensor<0x3xi64>>
  %large = nn.constant <[-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 0] : tensor<17xi4>>
  func.return
}

// CHECK-LABEL: @open_shapes
// CHECK-NEXT: -> tensor<3x?xf32, ["%E6%89%B9"]>
// CHECK-NEXT: -> (tensor<*xf32>, tensor<*xi1>)
func.func @open_shapes(%x: tensor<?x3xf32, ["%E6%89%B9"]>, %any: tensor<*xf32>) {
  %y = nn.transpose %x perm = [1, 0] : (tensor<?x3xf32, ["%E6%89%B9"]>) -> tensor<3x?xf32, ["%E6%89%B9"]>
  %kept, %mask = nn.dropout %any outputs = 2 : (tensor<*xf32>) -> (tensor<*xf32>, tensor<*xi1>)
  func.return
}
