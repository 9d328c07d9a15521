// RUN: npuc-opt %s -p 'quant-fakequantize-to-qdq' | filecheck %s

// CHECK-LABEL: @full_range(
// CHECK-NOT: nn.clip
// CHECK: nn.constant <-128 : tensor<i8>>
// CHECK-NEXT: quant.quantize
// CHECK: quant.dequantize
func.func @full_range(%x: tensor<4xf32>) -> tensor<4xf32> {
  %low = nn.constant <0.0 : tensor<f32>>
  %high = nn.constant <255.0 : tensor<f32>>
  %y = quant.fake_quantize %x, %low, %high, %low, %high levels = 256 : (tensor<4xf32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// CHECK-LABEL: @narrow_range(
// CHECK: nn.clip
// CHECK: quant.quantize
// CHECK: quant.dequantize
func.func @narrow_range(%x: tensor<4xf32>) -> tensor<4xf32> {
  %low = nn.constant <-1.0 : tensor<f32>>
  %high = nn.constant <1.0 : tensor<f32>>
  %y = quant.fake_quantize %x, %low, %high, %low, %high levels = 255 : (tensor<4xf32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// CHECK-LABEL: @zero_between_levels(
// CHECK: nn.add %x
// CHECK: quant.quantize
// CHECK: quant.dequantize
// CHECK: nn.add
func.func @zero_between_levels(%x: tensor<4xf32>) -> tensor<4xf32> {
  %low = nn.constant <-1.0 : tensor<f32>>
  %high = nn.constant <1.0 : tensor<f32>>
  %y = quant.fake_quantize %x, %low, %high, %low, %high levels = 256 : (tensor<4xf32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// CHECK-LABEL: @reversed(
// CHECK: quant.fake_quantize
func.func @reversed(%x: tensor<4xf32>) -> tensor<4xf32> {
  %low = nn.constant <1.0 : tensor<f32>>
  %high = nn.constant <-1.0 : tensor<f32>>
  %y = quant.fake_quantize %x, %low, %high, %low, %high levels = 255 : (tensor<4xf32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}
