// RUN: %roundtrip | filecheck %s

// CHECK-LABEL: @linear(
// CHECK-NEXT: quant.quantize %x, %scale axis = 1 block_size = 16 output_dtype = i4 :
// CHECK-NEXT: quant.dequantize %q, %scale block_size = 16 :
func.func @linear(%x: tensor<3x20xf32>, %scale: tensor<3x2xf32>) -> tensor<3x20xf32> {
  %q = quant.quantize %x, %scale axis = 1 block_size = 16 output_dtype = i4 : (tensor<3x20xf32>, tensor<3x2xf32>) -> tensor<3x20xi4>
  %y = quant.dequantize %q, %scale block_size = 16 : (tensor<3x20xi4>, tensor<3x2xf32>) -> tensor<3x20xf32>
  func.return %y : tensor<3x20xf32>
}

// CHECK-LABEL: @operator(
// CHECK-NEXT: quant.matmul_integer %a, %b, _, %zero :
func.func @operator(%a: tensor<?x4xui8>, %b: tensor<4x3xi8>, %zero: tensor<3xi8>) -> tensor<?x3xi32> {
  %y = quant.matmul_integer %a, %b, _, %zero : (tensor<?x4xui8>, tensor<4x3xi8>, tensor<3xi8>) -> tensor<?x3xi32>
  func.return %y : tensor<?x3xi32>
}
