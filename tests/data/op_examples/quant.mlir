// The examples of docs/dialects/quant.md: a function for each op, under the op's name.

func.func @quant.attention(%x: tensor<1x3x8xui8>, %weights: tensor<8x24xi8>, %bias: tensor<24xf32>, %x_scale: tensor<f32>, %weight_scale: tensor<f32>) -> tensor<1x3x8xf32> {
  %result = quant.attention %x, %weights, %bias, %x_scale, %weight_scale num_heads = 2 : (tensor<1x3x8xui8>, tensor<8x24xi8>, tensor<24xf32>, tensor<f32>, tensor<f32>) -> tensor<1x3x8xf32>
  func.return %result : tensor<1x3x8xf32>
}

func.func @quant.centre(%x: tensor<4x3xi8>) -> tensor<4x3xi32> {
  %result = quant.centre %x : (tensor<4x3xi8>) -> tensor<4x3xi32>
  func.return %result : tensor<4x3xi32>
}

func.func @quant.contrib_dequantize(%x: tensor<40xui8>, %scale: tensor<f32>, %zero_point: tensor<ui8>) -> tensor<40xf32> {
  %result = quant.contrib_dequantize %x, %scale, %zero_point : (tensor<40xui8>, tensor<f32>, tensor<ui8>) -> tensor<40xf32>
  func.return %result : tensor<40xf32>
}

func.func @quant.contrib_quantize(%x: tensor<40xf32>, %scale: tensor<f32>, %zero_point: tensor<i16>) -> tensor<40xi16> {
  %result = quant.contrib_quantize %x, %scale, %zero_point : (tensor<40xf32>, tensor<f32>, tensor<i16>) -> tensor<40xi16>
  func.return %result : tensor<40xi16>
}

func.func @quant.conv_integer(%x: tensor<1x1x3x3xui8>, %w: tensor<1x1x2x2xui8>, %x_zero_point: tensor<ui8>) -> tensor<1x1x2x2xi32> {
  %result = quant.conv_integer %x, %w, %x_zero_point : (tensor<1x1x3x3xui8>, tensor<1x1x2x2xui8>, tensor<ui8>) -> tensor<1x1x2x2xi32>
  func.return %result : tensor<1x1x2x2xi32>
}

func.func @quant.dequantize(%x: tensor<6xi32>, %scale: tensor<6xf32>) -> tensor<6xf32> {
  %result = quant.dequantize %x, %scale axis = 0 : (tensor<6xi32>, tensor<6xf32>) -> tensor<6xf32>
  func.return %result : tensor<6xf32>
}

func.func @quant.dequantize_packed(%x: tensor<24xui8>) -> tensor<32xf32> {
  %result = quant.dequantize_packed %x format = "gguf:q5_1" shape = [32] : (tensor<24xui8>) -> tensor<32xf32>
  func.return %result : tensor<32xf32>
}

func.func @quant.dynamic_quantize(%x: tensor<6xf32>) -> (tensor<6xui8>, tensor<f32>, tensor<ui8>) {
  %result, %result_1, %result_2 = quant.dynamic_quantize %x : (tensor<6xf32>) -> (tensor<6xui8>, tensor<f32>, tensor<ui8>)
  func.return %result, %result_1, %result_2 : tensor<6xui8>, tensor<f32>, tensor<ui8>
}

func.func @quant.dynamic_quantize_matmul(%a: tensor<3x8xf32>, %b: tensor<8x5xui8>, %b_scale: tensor<5xf32>, %b_zero_point: tensor<5xui8>, %bias: tensor<5xf32>) -> tensor<3x5xf32> {
  %result = quant.dynamic_quantize_matmul %a, %b, %b_scale, %b_zero_point, %bias : (tensor<3x8xf32>, tensor<8x5xui8>, tensor<5xf32>, tensor<5xui8>, tensor<5xf32>) -> tensor<3x5xf32>
  func.return %result : tensor<3x5xf32>
}

func.func @quant.fake_quantize(%x: tensor<3xf32>, %input_low: tensor<f32>, %input_high: tensor<f32>, %output_low: tensor<f32>, %output_high: tensor<f32>) -> tensor<3xf32> {
  %result = quant.fake_quantize %x, %input_low, %input_high, %output_low, %output_high levels = 2 : (tensor<3xf32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @quant.fixed_rescale(%x: tensor<2x4xi32>, %multiplier: tensor<4xi32>, %shift: tensor<4xi32>) -> tensor<2x4xi8> {
  %result = quant.fixed_rescale %x, %multiplier, %shift to = i8 : (tensor<2x4xi32>, tensor<4xi32>, tensor<4xi32>) -> tensor<2x4xi8>
  func.return %result : tensor<2x4xi8>
}

func.func @quant.gather_blocks(%data: tensor<10x32xui8>, %indices: tensor<3xi64>, %scales: tensor<10x2xf32>) -> tensor<3x32xf32> {
  %result = quant.gather_blocks %data, %indices, %scales bits = 8 block_size = 16 : (tensor<10x32xui8>, tensor<3xi64>, tensor<10x2xf32>) -> tensor<3x32xf32>
  func.return %result : tensor<3x32xf32>
}

func.func @quant.matmul_integer(%a: tensor<2x3xui8>, %b: tensor<3x4xui8>) -> tensor<2x4xi32> {
  %result = quant.matmul_integer %a, %b : (tensor<2x3xui8>, tensor<3x4xui8>) -> tensor<2x4xi32>
  func.return %result : tensor<2x4xi32>
}

func.func @quant.matmul_integer_to_float(%a: tensor<1x3x8xui8>, %b: tensor<8x24xi8>, %a_scale: tensor<f32>, %b_scale: tensor<f32>, %bias: tensor<24xf32>) -> tensor<1x3x24xf32> {
  %result = quant.matmul_integer_to_float %a, %b, %a_scale, %b_scale, _, _, %bias : (tensor<1x3x8xui8>, tensor<8x24xi8>, tensor<f32>, tensor<f32>, tensor<24xf32>) -> tensor<1x3x24xf32>
  func.return %result : tensor<1x3x24xf32>
}

func.func @quant.matmul_nbits(%a: tensor<4x32xf32>, %b: tensor<3x2x8xui8>, %scales: tensor<6xf32>) -> tensor<4x3xf32> {
  %result = quant.matmul_nbits %a, %b, %scales K = 32 N = 3 block_size = 16 accuracy_level = 4 : (tensor<4x32xf32>, tensor<3x2x8xui8>, tensor<6xf32>) -> tensor<4x3xf32>
  func.return %result : tensor<4x3xf32>
}

func.func @quant.qgemm(%a: tensor<3x8xui8>, %a_scale: tensor<f32>, %a_zero_point: tensor<ui8>, %b: tensor<5x8xui8>, %b_scale: tensor<5xf32>, %b_zero_point: tensor<5xui8>, %c: tensor<5xi32>) -> tensor<3x5xf32> {
  %result = quant.qgemm %a, %a_scale, %a_zero_point, %b, %b_scale, %b_zero_point, %c alpha = 0.5 transB = true : (tensor<3x8xui8>, tensor<f32>, tensor<ui8>, tensor<5x8xui8>, tensor<5xf32>, tensor<5xui8>, tensor<5xi32>) -> tensor<3x5xf32>
  func.return %result : tensor<3x5xf32>
}

func.func @quant.qlinear_add(%a: tensor<3x40xui8>, %a_scale: tensor<f32>, %a_zero_point: tensor<ui8>, %b: tensor<40xui8>, %b_scale: tensor<f32>, %b_zero_point: tensor<ui8>, %y_scale: tensor<f32>, %y_zero_point: tensor<ui8>) -> tensor<3x40xui8> {
  %result = quant.qlinear_add %a, %a_scale, %a_zero_point, %b, %b_scale, %b_zero_point, %y_scale, %y_zero_point : (tensor<3x40xui8>, tensor<f32>, tensor<ui8>, tensor<40xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<3x40xui8>
  func.return %result : tensor<3x40xui8>
}

func.func @quant.qlinear_average_pool(%x: tensor<1x6x7x4xui8>, %x_scale: tensor<f32>, %x_zero_point: tensor<ui8>, %y_scale: tensor<f32>, %y_zero_point: tensor<ui8>) -> tensor<1x4x5x4xui8> {
  %result = quant.qlinear_average_pool %x, %x_scale, %x_zero_point, %y_scale, %y_zero_point channels_last = true kernel_shape = [3, 3] : (tensor<1x6x7x4xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<1x4x5x4xui8>
  func.return %result : tensor<1x4x5x4xui8>
}

func.func @quant.qlinear_concat(%y_scale: tensor<f32>, %y_zero_point: tensor<ui8>, %parts: tensor<2x9xui8>, %parts_1: tensor<f32>, %parts_2: tensor<ui8>, %parts_3: tensor<2x4xui8>, %parts_4: tensor<f32>, %parts_5: tensor<ui8>) -> tensor<2x13xui8> {
  %result = quant.qlinear_concat %y_scale, %y_zero_point, %parts, %parts_1, %parts_2, %parts_3, %parts_4, %parts_5 axis = 1 : (tensor<f32>, tensor<ui8>, tensor<2x9xui8>, tensor<f32>, tensor<ui8>, tensor<2x4xui8>, tensor<f32>, tensor<ui8>) -> tensor<2x13xui8>
  func.return %result : tensor<2x13xui8>
}

func.func @quant.qlinear_conv(%x: tensor<1x1x7x7xui8>, %x_scale: tensor<f32>, %x_zero_point: tensor<ui8>, %w: tensor<1x1x1x1xui8>, %w_scale: tensor<1xf32>, %w_zero_point: tensor<1xui8>, %y_scale: tensor<f32>, %y_zero_point: tensor<ui8>) -> tensor<1x1x7x7xui8> {
  %result = quant.qlinear_conv %x, %x_scale, %x_zero_point, %w, %w_scale, %w_zero_point, %y_scale, %y_zero_point : (tensor<1x1x7x7xui8>, tensor<f32>, tensor<ui8>, tensor<1x1x1x1xui8>, tensor<1xf32>, tensor<1xui8>, tensor<f32>, tensor<ui8>) -> tensor<1x1x7x7xui8>
  func.return %result : tensor<1x1x7x7xui8>
}

func.func @quant.qlinear_global_average_pool(%x: tensor<2x9x3x3xui8>, %x_scale: tensor<f32>, %x_zero_point: tensor<ui8>, %y_scale: tensor<f32>, %y_zero_point: tensor<ui8>) -> tensor<2x9x1x1xui8> {
  %result = quant.qlinear_global_average_pool %x, %x_scale, %x_zero_point, %y_scale, %y_zero_point : (tensor<2x9x3x3xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<2x9x1x1xui8>
  func.return %result : tensor<2x9x1x1xui8>
}

func.func @quant.qlinear_leaky_relu(%x: tensor<99xui8>, %x_scale: tensor<f32>, %x_zero_point: tensor<ui8>, %y_scale: tensor<f32>, %y_zero_point: tensor<ui8>) -> tensor<99xui8> {
  %result = quant.qlinear_leaky_relu %x, %x_scale, %x_zero_point, %y_scale, %y_zero_point alpha = 0.3 : (tensor<99xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<99xui8>
  func.return %result : tensor<99xui8>
}

func.func @quant.qlinear_matmul(%a: tensor<2x4xi8>, %a_scale: tensor<1xf32>, %a_zero_point: tensor<1xi8>, %b: tensor<4x3xi8>, %b_scale: tensor<1xf32>, %b_zero_point: tensor<1xi8>, %y_scale: tensor<1xf32>, %y_zero_point: tensor<1xi8>) -> tensor<2x3xi8> {
  %result = quant.qlinear_matmul %a, %a_scale, %a_zero_point, %b, %b_scale, %b_zero_point, %y_scale, %y_zero_point : (tensor<2x4xi8>, tensor<1xf32>, tensor<1xi8>, tensor<4x3xi8>, tensor<1xf32>, tensor<1xi8>, tensor<1xf32>, tensor<1xi8>) -> tensor<2x3xi8>
  func.return %result : tensor<2x3xi8>
}

func.func @quant.qlinear_mul(%a: tensor<3x40xui8>, %a_scale: tensor<f32>, %a_zero_point: tensor<ui8>, %b: tensor<40xui8>, %b_scale: tensor<f32>, %b_zero_point: tensor<ui8>, %y_scale: tensor<f32>) -> tensor<3x40xui8> {
  %result = quant.qlinear_mul %a, %a_scale, %a_zero_point, %b, %b_scale, %b_zero_point, %y_scale : (tensor<3x40xui8>, tensor<f32>, tensor<ui8>, tensor<40xui8>, tensor<f32>, tensor<ui8>, tensor<f32>) -> tensor<3x40xui8>
  func.return %result : tensor<3x40xui8>
}

func.func @quant.qlinear_sigmoid(%x: tensor<99xui8>, %x_scale: tensor<f32>, %x_zero_point: tensor<ui8>, %y_scale: tensor<f32>, %y_zero_point: tensor<ui8>) -> tensor<99xui8> {
  %result = quant.qlinear_sigmoid %x, %x_scale, %x_zero_point, %y_scale, %y_zero_point : (tensor<99xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<99xui8>
  func.return %result : tensor<99xui8>
}

func.func @quant.qlinear_softmax(%x: tensor<4x5x6xui8>, %x_scale: tensor<f32>, %x_zero_point: tensor<ui8>, %y_scale: tensor<f32>, %y_zero_point: tensor<ui8>) -> tensor<4x5x6xui8> {
  %result = quant.qlinear_softmax %x, %x_scale, %x_zero_point, %y_scale, %y_zero_point axis = 1 opset = 11 : (tensor<4x5x6xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<4x5x6xui8>
  func.return %result : tensor<4x5x6xui8>
}

func.func @quant.qlinear_where(%condition: tensor<40xi1>, %a: tensor<40xui8>, %a_scale: tensor<f32>, %a_zero_point: tensor<ui8>, %b: tensor<40xui8>, %b_scale: tensor<f32>, %b_zero_point: tensor<ui8>, %y_scale: tensor<f32>, %y_zero_point: tensor<ui8>) -> tensor<40xui8> {
  %result = quant.qlinear_where %condition, %a, %a_scale, %a_zero_point, %b, %b_scale, %b_zero_point, %y_scale, %y_zero_point : (tensor<40xi1>, tensor<40xui8>, tensor<f32>, tensor<ui8>, tensor<40xui8>, tensor<f32>, tensor<ui8>, tensor<f32>, tensor<ui8>) -> tensor<40xui8>
  func.return %result : tensor<40xui8>
}

func.func @quant.quantize(%x: tensor<6xf32>, %scale: tensor<f32>, %zero_point: tensor<ui8>) -> tensor<6xui8> {
  %result = quant.quantize %x, %scale, %zero_point : (tensor<6xf32>, tensor<f32>, tensor<ui8>) -> tensor<6xui8>
  func.return %result : tensor<6xui8>
}

func.func @quant.interpolate(%x: tensor<1x2x2x3xi8>) -> tensor<1x4x4x3xi32> {
  %result = quant.interpolate %x sizes = [4, 4] units = [4, 4] steps = [2, 2] offsets = [-1, -1] : (tensor<1x2x2x3xi8>) -> tensor<1x4x4x3xi32>
  func.return %result : tensor<1x4x4x3xi32>
}

func.func @quant.largest_code(%x: tensor<2x4xi8>) -> tensor<2xi32> {
  %result = quant.largest_code %x : (tensor<2x4xi8>) -> tensor<2xi32>
  func.return %result : tensor<2xi32>
}

func.func @quant.rescale(%x: tensor<3x2xi32>, %multiplier: tensor<f32>) -> tensor<3x2xi8> {
  %result = quant.rescale %x, %multiplier to = i8 : (tensor<3x2xi32>, tensor<f32>) -> tensor<3x2xi8>
  func.return %result : tensor<3x2xi8>
}

func.func @quant.table(%x: tensor<2x4xi8>) -> tensor<2x4xi8> {
  %result = quant.table %x entries = #nn.tensor<0 : tensor<256xi8>> : (tensor<2x4xi8>) -> tensor<2x4xi8>
  func.return %result : tensor<2x4xi8>
}

func.func @quant.unpack(%x: tensor<5x1xui8>) -> tensor<5x3xui8> {
  %result = quant.unpack %x bits = 2 count = 3 : (tensor<5x1xui8>) -> tensor<5x3xui8>
  func.return %result : tensor<5x3xui8>
}
