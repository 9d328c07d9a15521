// RUN: npuc-opt %s -p 'quant-merge-requantize' | filecheck %s

// CHECK-LABEL: @wide_then_narrow(
// CHECK: quant.quantize %x{{.*}} -> tensor<4xi8>
// CHECK-NEXT: quant.dequantize
// CHECK-NEXT: func.return
func.func @wide_then_narrow(%x: tensor<4xf32>) -> tensor<4xf32> {
  %s1 = nn.constant <0.5 : tensor<f32>>
  %z1 = nn.constant <0 : tensor<i16>>
  %s2 = nn.constant <0.5 : tensor<f32>>
  %z2 = nn.constant <3 : tensor<i8>>
  %p = quant.quantize %x, %s1, %z1 : (tensor<4xf32>, tensor<f32>, tensor<i16>) -> tensor<4xi16>
  %m = quant.dequantize %p, %s1, %z1 : (tensor<4xi16>, tensor<f32>, tensor<i16>) -> tensor<4xf32>
  %q = quant.quantize %m, %s2, %z2 : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  %y = quant.dequantize %q, %s2, %z2 : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// CHECK-LABEL: @narrow_then_wide(
// CHECK: quant.quantize %x{{.*}} -> tensor<4xi8>
// CHECK-NEXT: quant.dequantize
// CHECK-NEXT: func.return
func.func @narrow_then_wide(%x: tensor<4xf32>) -> tensor<4xf32> {
  %s1 = nn.constant <0.5 : tensor<f32>>
  %z1 = nn.constant <3 : tensor<i8>>
  %s2 = nn.constant <0.5 : tensor<f32>>
  %z2 = nn.constant <0 : tensor<i16>>
  %p = quant.quantize %x, %s1, %z1 : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  %m = quant.dequantize %p, %s1, %z1 : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  %q = quant.quantize %m, %s2, %z2 : (tensor<4xf32>, tensor<f32>, tensor<i16>) -> tensor<4xi16>
  %y = quant.dequantize %q, %s2, %z2 : (tensor<4xi16>, tensor<f32>, tensor<i16>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// CHECK-LABEL: @coarse_then_fine(
// CHECK: quant.quantize
// CHECK: quant.quantize
func.func @coarse_then_fine(%x: tensor<4xf32>) -> tensor<4xf32> {
  %s1 = nn.constant <0.5 : tensor<f32>>
  %z1 = nn.constant <0 : tensor<i8>>
  %s2 = nn.constant <0.25 : tensor<f32>>
  %z2 = nn.constant <0 : tensor<i8>>
  %p = quant.quantize %x, %s1, %z1 : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  %m = quant.dequantize %p, %s1, %z1 : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  %q = quant.quantize %m, %s2, %z2 : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  %y = quant.dequantize %q, %s2, %z2 : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// CHECK-LABEL: @ranges_only_overlap(
// CHECK: quant.quantize
// CHECK: quant.quantize
func.func @ranges_only_overlap(%x: tensor<4xf32>) -> tensor<4xf32> {
  %s1 = nn.constant <0.5 : tensor<f32>>
  %z1 = nn.constant <0 : tensor<i8>>
  %s2 = nn.constant <0.5 : tensor<f32>>
  %z2 = nn.constant <3 : tensor<i8>>
  %p = quant.quantize %x, %s1, %z1 : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  %m = quant.dequantize %p, %s1, %z1 : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  %q = quant.quantize %m, %s2, %z2 : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  %y = quant.dequantize %q, %s2, %z2 : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}
