// RUN: npuc-opt %s -p 'quant-fold-affine' | filecheck %s

// CHECK-LABEL: @factor_after(
// CHECK: nn.constant <1.5 :
// CHECK: quant.dequantize
// CHECK-NEXT: func.return
func.func @factor_after(%q: tensor<4xi8>) -> tensor<4xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %z = nn.constant <3 : tensor<i8>>
  %c = nn.constant <3.0 : tensor<f32>>
  %x = quant.dequantize %q, %s, %z : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  %y = nn.mul %c, %x : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// CHECK-LABEL: @shift_after(
// CHECK: nn.constant <-1 :
// CHECK-NEXT: quant.dequantize
// CHECK-NEXT: func.return
func.func @shift_after(%q: tensor<4xi8>) -> tensor<4xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %z = nn.constant <3 : tensor<i8>>
  %c = nn.constant <2.0 : tensor<f32>>
  %x = quant.dequantize %q, %s, %z : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  %y = nn.add %c, %x : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// CHECK-LABEL: @factor_before(
// CHECK: nn.constant <0.125 :
// CHECK: quant.quantize %x
func.func @factor_before(%x: tensor<4xf32>) -> tensor<4xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %z = nn.constant <3 : tensor<i8>>
  %c = nn.constant <4.0 : tensor<f32>>
  %m = nn.mul %x, %c : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %y = quant.quantize %m, %s, %z : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}

// CHECK-LABEL: @shift_before(
// CHECK: nn.constant <7 :
// CHECK-NEXT: quant.quantize %x
func.func @shift_before(%x: tensor<4xf32>) -> tensor<4xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %z = nn.constant <3 : tensor<i8>>
  %c = nn.constant <2.0 : tensor<f32>>
  %m = nn.add %x, %c : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %y = quant.quantize %m, %s, %z : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}

// CHECK-LABEL: @negative_factor(
// CHECK: nn.mul
func.func @negative_factor(%q: tensor<4xi8>) -> tensor<4xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %z = nn.constant <3 : tensor<i8>>
  %c = nn.constant <-3.0 : tensor<f32>>
  %x = quant.dequantize %q, %s, %z : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  %y = nn.mul %c, %x : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// CHECK-LABEL: @half_a_step(
// CHECK: nn.add
func.func @half_a_step(%q: tensor<4xi8>) -> tensor<4xf32> {
  %s = nn.constant <0.5 : tensor<f32>>
  %z = nn.constant <3 : tensor<i8>>
  %c = nn.constant <0.25 : tensor<f32>>
  %x = quant.dequantize %q, %s, %z : (tensor<4xi8>, tensor<f32>, tensor<i8>) -> tensor<4xf32>
  %y = nn.add %c, %x : (tensor<f32>, tensor<4xf32>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}

// CHECK-LABEL: @zero_point_overflows(
// CHECK: nn.add
func.func @zero_point_overflows(%x: tensor<4xf32>) -> tensor<4xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %z = nn.constant <3 : tensor<i8>>
  %c = nn.constant <100.0 : tensor<f32>>
  %m = nn.add %x, %c : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  %y = quant.quantize %m, %s, %z : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}
