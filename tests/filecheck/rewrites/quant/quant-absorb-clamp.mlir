// RUN: npuc-opt %s -p 'quant-absorb-clamp' | filecheck %s

// CHECK-LABEL: @relu(
// CHECK: quant.quantize %x
func.func @relu(%x: tensor<4xf32>) -> tensor<4xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %z = nn.constant <-128 : tensor<i8>>
  %r = nn.relu %x : (tensor<4xf32>) -> tensor<4xf32>
  %y = quant.quantize %r, %s, %z : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}

// CHECK-LABEL: @negative_codes(
// CHECK: nn.relu
func.func @negative_codes(%x: tensor<4xf32>) -> tensor<4xi8> {
  %s = nn.constant <0.5 : tensor<f32>>
  %z = nn.constant <-127 : tensor<i8>>
  %r = nn.relu %x : (tensor<4xf32>) -> tensor<4xf32>
  %y = quant.quantize %r, %s, %z : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}

// CHECK-LABEL: @negative_scale(
// CHECK: nn.relu
func.func @negative_scale(%x: tensor<4xf32>) -> tensor<4xi8> {
  %s = nn.constant <-0.5 : tensor<f32>>
  %z = nn.constant <-128 : tensor<i8>>
  %r = nn.relu %x : (tensor<4xf32>) -> tensor<4xf32>
  %y = quant.quantize %r, %s, %z : (tensor<4xf32>, tensor<f32>, tensor<i8>) -> tensor<4xi8>
  func.return %y : tensor<4xi8>
}

// CHECK-LABEL: @relu6(
// CHECK: quant.quantize %x
func.func @relu6(%x: tensor<4xf32>) -> tensor<4xui8> {
  %s = nn.constant <0.015625 : tensor<f32>>
  %z = nn.constant <0 : tensor<ui8>>
  %low = nn.constant <0.0 : tensor<f32>>
  %high = nn.constant <6.0 : tensor<f32>>
  %r = nn.clip %x, %low, %high : (tensor<4xf32>, tensor<f32>, tensor<f32>) -> tensor<4xf32>
  %y = quant.quantize %r, %s, %z : (tensor<4xf32>, tensor<f32>, tensor<ui8>) -> tensor<4xui8>
  func.return %y : tensor<4xui8>
}

// CHECK-LABEL: @codes_above_six(
// CHECK: nn.clip
func.func @codes_above_six(%x: tensor<4xf32>) -> tensor<4xui8> {
  %s = nn.constant <0.03125 : tensor<f32>>
  %z = nn.constant <0 : tensor<ui8>>
  %low = nn.constant <0.0 : tensor<f32>>
  %high = nn.constant <6.0 : tensor<f32>>
  %r = nn.clip %x, %low, %high : (tensor<4xf32>, tensor<f32>, tensor<f32>) -> tensor<4xf32>
  %y = quant.quantize %r, %s, %z : (tensor<4xf32>, tensor<f32>, tensor<ui8>) -> tensor<4xui8>
  func.return %y : tensor<4xui8>
}
