// The examples of docs/dialects/nn.md: a function for each op, under the op's name.

func.func @nn.abs(%x: tensor<3x2x2xf32>) -> tensor<3x2x2xf32> {
  %result = nn.abs %x : (tensor<3x2x2xf32>) -> tensor<3x2x2xf32>
  func.return %result : tensor<3x2x2xf32>
}

func.func @nn.acos(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.acos %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.acosh(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.acosh %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.add(%a: tensor<2x4xf32>, %b: tensor<4xf32>) -> tensor<2x4xf32> {
  %result = nn.add %a, %b : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  func.return %result : tensor<2x4xf32>
}

func.func @nn.and(%a: tensor<3x4xi1>, %b: tensor<3x4xi1>) -> tensor<3x4xi1> {
  %result = nn.and %a, %b : (tensor<3x4xi1>, tensor<3x4xi1>) -> tensor<3x4xi1>
  func.return %result : tensor<3x4xi1>
}

func.func @nn.append(%past: tensor<1x2x8x4xf32>, %new: tensor<1x2x3x4xf32>, %starts: tensor<1xi64>, %length: tensor<i64>) -> tensor<1x2x8x4xf32> {
  %result = nn.append %past, %new, %starts, %length : (tensor<1x2x8x4xf32>, tensor<1x2x3x4xf32>, tensor<1xi64>, tensor<i64>) -> tensor<1x2x8x4xf32>
  func.return %result : tensor<1x2x8x4xf32>
}

func.func @nn.arg_max(%x: tensor<2x2xf32>) -> tensor<1x2xi64> {
  %result = nn.arg_max %x : (tensor<2x2xf32>) -> tensor<1x2xi64>
  func.return %result : tensor<1x2xi64>
}

func.func @nn.arg_min(%x: tensor<2x2xf32>) -> tensor<1x2xi64> {
  %result = nn.arg_min %x : (tensor<2x2xf32>) -> tensor<1x2xi64>
  func.return %result : tensor<1x2xi64>
}

func.func @nn.asin(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.asin %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.asinh(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.asinh %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.atan(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.atan %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.atanh(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.atanh %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.attention(%q: tensor<1x6x3x4xf32>, %k: tensor<1x6x5x4xf32>, %v: tensor<1x6x5x4xf32>) -> tensor<1x6x3x4xf32> {
  %result = nn.attention %q, %k, %v : (tensor<1x6x3x4xf32>, tensor<1x6x5x4xf32>, tensor<1x6x5x4xf32>) -> tensor<1x6x3x4xf32>
  func.return %result : tensor<1x6x3x4xf32>
}

func.func @nn.average_pool(%x: tensor<1x3x32xf32>) -> tensor<1x3x31xf32> {
  %result = nn.average_pool %x kernel_shape = [2] : (tensor<1x3x32xf32>) -> tensor<1x3x31xf32>
  func.return %result : tensor<1x3x31xf32>
}

func.func @nn.batch_norm(%x: tensor<2x3x4xf32>, %scale: tensor<3xf32>, %bias: tensor<3xf32>, %mean: tensor<3xf32>, %variance: tensor<3xf32>) -> tensor<2x3x4xf32> {
  %result = nn.batch_norm %x, %scale, %bias, %mean, %variance : (tensor<2x3x4xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) -> tensor<2x3x4xf32>
  func.return %result : tensor<2x3x4xf32>
}

func.func @nn.bias_gelu(%x: tensor<3x4xf32>, %bias: tensor<4xf32>) -> tensor<3x4xf32> {
  %result = nn.bias_gelu %x, %bias : (tensor<3x4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  func.return %result : tensor<3x4xf32>
}

func.func @nn.bit_cast(%x: tensor<3xf32>) -> tensor<3xi32> {
  %result = nn.bit_cast %x to = i32 : (tensor<3xf32>) -> tensor<3xi32>
  func.return %result : tensor<3xi32>
}

func.func @nn.bit_shift(%a: tensor<3xui8>, %b: tensor<3xui8>) -> tensor<3xui8> {
  %result = nn.bit_shift %a, %b direction = "LEFT" : (tensor<3xui8>, tensor<3xui8>) -> tensor<3xui8>
  func.return %result : tensor<3xui8>
}

func.func @nn.bitwise_and(%a: tensor<3x4xi32>, %b: tensor<3x4xi32>) -> tensor<3x4xi32> {
  %result = nn.bitwise_and %a, %b : (tensor<3x4xi32>, tensor<3x4xi32>) -> tensor<3x4xi32>
  func.return %result : tensor<3x4xi32>
}

func.func @nn.bitwise_not(%x: tensor<3x4xi32>) -> tensor<3x4xi32> {
  %result = nn.bitwise_not %x : (tensor<3x4xi32>) -> tensor<3x4xi32>
  func.return %result : tensor<3x4xi32>
}

func.func @nn.bitwise_or(%a: tensor<3x4xi32>, %b: tensor<3x4xi32>) -> tensor<3x4xi32> {
  %result = nn.bitwise_or %a, %b : (tensor<3x4xi32>, tensor<3x4xi32>) -> tensor<3x4xi32>
  func.return %result : tensor<3x4xi32>
}

func.func @nn.bitwise_xor(%a: tensor<3x4xi32>, %b: tensor<3x4xi32>) -> tensor<3x4xi32> {
  %result = nn.bitwise_xor %a, %b : (tensor<3x4xi32>, tensor<3x4xi32>) -> tensor<3x4xi32>
  func.return %result : tensor<3x4xi32>
}

func.func @nn.blackman_window(%size: tensor<i32>) -> tensor<?xf32> {
  %result = nn.blackman_window %size : (tensor<i32>) -> tensor<?xf32>
  func.return %result : tensor<?xf32>
}

func.func @nn.bounded(%x: tensor<4xi64>, %end: tensor<i64>) -> tensor<4xi64> {
  %result = nn.bounded %x, %end what = "a position" : (tensor<4xi64>, tensor<i64>) -> tensor<4xi64>
  func.return %result : tensor<4xi64>
}

func.func @nn.cast(%x: tensor<6xi32>) -> tensor<6xf32> {
  %result = nn.cast %x to = f32 : (tensor<6xi32>) -> tensor<6xf32>
  func.return %result : tensor<6xf32>
}

func.func @nn.cast_like(%x: tensor<2x4xf32>, %like: tensor<1xi64>) -> tensor<2x4xi64> {
  %result = nn.cast_like %x, %like : (tensor<2x4xf32>, tensor<1xi64>) -> tensor<2x4xi64>
  func.return %result : tensor<2x4xi64>
}

func.func @nn.ceil(%x: tensor<2xf32>) -> tensor<2xf32> {
  %result = nn.ceil %x : (tensor<2xf32>) -> tensor<2xf32>
  func.return %result : tensor<2xf32>
}

func.func @nn.celu(%x: tensor<3x3x3x1xf32>) -> tensor<3x3x3x1xf32> {
  %result = nn.celu %x alpha = 2.0 : (tensor<3x3x3x1xf32>) -> tensor<3x3x3x1xf32>
  func.return %result : tensor<3x3x3x1xf32>
}

func.func @nn.clip(%x: tensor<2xf32>, %max: tensor<f32>) -> tensor<2xf32> {
  %result = nn.clip %x, _, %max : (tensor<2xf32>, tensor<f32>) -> tensor<2xf32>
  func.return %result : tensor<2xf32>
}

func.func @nn.col2im(%x: tensor<1x5x5xf32>, %image_shape: tensor<2xi64>, %block_shape: tensor<2xi64>) -> tensor<1x?x?x?xf32> {
  %result = nn.col2im %x, %image_shape, %block_shape : (tensor<1x5x5xf32>, tensor<2xi64>, tensor<2xi64>) -> tensor<1x?x?x?xf32>
  func.return %result : tensor<1x?x?x?xf32>
}

func.func @nn.compress(%x: tensor<3x2xf32>, %condition: tensor<5xi1>) -> tensor<?xf32> {
  %result = nn.compress %x, %condition : (tensor<3x2xf32>, tensor<5xi1>) -> tensor<?xf32>
  func.return %result : tensor<?xf32>
}

func.func @nn.concat(%inputs: tensor<1xf32>, %inputs_1: tensor<1xf32>) -> tensor<2xf32> {
  %result = nn.concat %inputs, %inputs_1 axis = 0 : (tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32>
  func.return %result : tensor<2xf32>
}

func.func @nn.constant() -> tensor<4xf32> {
  %result = nn.constant <[1.0, 1.0, 2.0, 2.0] : tensor<4xf32>>
  func.return %result : tensor<4xf32>
}

func.func @nn.constant_of_shape(%shape: tensor<2xi64>) -> tensor<6x4xf32> {
  %result = nn.constant_of_shape %shape : (tensor<2xi64>) -> tensor<6x4xf32>
  func.return %result : tensor<6x4xf32>
}

func.func @nn.contrib_gelu(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %result = nn.contrib_gelu %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return %result : tensor<2x4xf32>
}

func.func @nn.contrib_rotary_embedding(%x: tensor<1x2x3x8xf32>, %position_ids: tensor<1x3xi64>, %cos_cache: tensor<16x4xf32>, %sin_cache: tensor<16x4xf32>) -> tensor<1x2x3x8xf32> {
  %result = nn.contrib_rotary_embedding %x, %position_ids, %cos_cache, %sin_cache : (tensor<1x2x3x8xf32>, tensor<1x3xi64>, tensor<16x4xf32>, tensor<16x4xf32>) -> tensor<1x2x3x8xf32>
  func.return %result : tensor<1x2x3x8xf32>
}

func.func @nn.conv(%x: tensor<1x3x8x8xf32>, %w: tensor<16x3x3x3xf32>) -> tensor<1x16x4x4xf32> {
  %result = nn.conv %x, %w strides = [2, 2] pads = [1, 1, 1, 1] : (tensor<1x3x8x8xf32>, tensor<16x3x3x3xf32>) -> tensor<1x16x4x4xf32>
  func.return %result : tensor<1x16x4x4xf32>
}

func.func @nn.conv_transpose(%x: tensor<1x1x3xf32>, %w: tensor<1x2x3xf32>) -> tensor<1x2x5xf32> {
  %result = nn.conv_transpose %x, %w : (tensor<1x1x3xf32>, tensor<1x2x3xf32>) -> tensor<1x2x5xf32>
  func.return %result : tensor<1x2x5xf32>
}

func.func @nn.cos(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.cos %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.cosh(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.cosh %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.cum_prod(%x: tensor<5xf64>, %axis: tensor<i32>) -> tensor<5xf64> {
  %result = nn.cum_prod %x, %axis : (tensor<5xf64>, tensor<i32>) -> tensor<5xf64>
  func.return %result : tensor<5xf64>
}

func.func @nn.cum_sum(%x: tensor<2x4xf32>, %axis: tensor<1xi64>) -> tensor<2x4xf32> {
  %result = nn.cum_sum %x, %axis reverse = true : (tensor<2x4xf32>, tensor<1xi64>) -> tensor<2x4xf32>
  func.return %result : tensor<2x4xf32>
}

func.func @nn.deform_conv(%x: tensor<1x1x3x3xf32>, %w: tensor<1x1x2x2xf32>, %offset: tensor<1x8x2x2xf32>) -> tensor<1x1x2x2xf32> {
  %result = nn.deform_conv %x, %w, %offset pads = [0, 0, 0, 0] : (tensor<1x1x3x3xf32>, tensor<1x1x2x2xf32>, tensor<1x8x2x2xf32>) -> tensor<1x1x2x2xf32>
  func.return %result : tensor<1x1x2x2xf32>
}

func.func @nn.depth_to_space(%x: tensor<1x8x2x3xf32>) -> tensor<1x2x4x6xf32> {
  %result = nn.depth_to_space %x blocksize = 2 : (tensor<1x8x2x3xf32>) -> tensor<1x2x4x6xf32>
  func.return %result : tensor<1x2x4x6xf32>
}

func.func @nn.det(%x: tensor<2x2xf32>) -> tensor<f32> {
  %result = nn.det %x : (tensor<2x2xf32>) -> tensor<f32>
  func.return %result : tensor<f32>
}

func.func @nn.dft(%x: tensor<1x8x1xf32>) -> tensor<1x5x2xf32> {
  %result = nn.dft %x onesided = true : (tensor<1x8x1xf32>) -> tensor<1x5x2xf32>
  func.return %result : tensor<1x5x2xf32>
}

func.func @nn.dims() -> tensor<1xi64> {
  %result = nn.dims extents = ["new"] : () -> tensor<1xi64>
  func.return %result : tensor<1xi64>
}

func.func @nn.div(%a: tensor<3x4xf32>, %b: tensor<f32>) -> tensor<3x4xf32> {
  %result = nn.div %a, %b : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  func.return %result : tensor<3x4xf32>
}

func.func @nn.dropout(%x: tensor<3x4x5xf32>) -> (tensor<3x4x5xf32>, tensor<3x4x5xi1>) {
  %result, %result_1 = nn.dropout %x outputs = 2 : (tensor<3x4x5xf32>) -> (tensor<3x4x5xf32>, tensor<3x4x5xi1>)
  func.return %result, %result_1 : tensor<3x4x5xf32>, tensor<3x4x5xi1>
}

func.func @nn.einsum(%inputs: tensor<2x3x2x4xf32>, %inputs_1: tensor<2x4x5xf32>) -> tensor<5x2x3xf32> {
  %result = nn.einsum %inputs, %inputs_1 equation = "...hd,hde->e..." : (tensor<2x3x2x4xf32>, tensor<2x4x5xf32>) -> tensor<5x2x3xf32>
  func.return %result : tensor<5x2x3xf32>
}

func.func @nn.elu(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.elu %x alpha = 2.0 : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.embed_layer_norm(%input_ids: tensor<1x3xi32>, %words: tensor<10x4xf32>, %positions: tensor<8x4xf32>, %gamma: tensor<4xf32>, %beta: tensor<4xf32>) -> tensor<1x3x4xf32> {
  %result = nn.embed_layer_norm %input_ids, _, %words, %positions, _, %gamma, %beta : (tensor<1x3xi32>, tensor<10x4xf32>, tensor<8x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<1x3x4xf32>
  func.return %result : tensor<1x3x4xf32>
}

func.func @nn.equal(%a: tensor<1x1x1x1xf32>, %b: tensor<f32>) -> tensor<1x1x1x1xi1> {
  %result = nn.equal %a, %b : (tensor<1x1x1x1xf32>, tensor<f32>) -> tensor<1x1x1x1xi1>
  func.return %result : tensor<1x1x1x1xi1>
}

func.func @nn.erf(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %result = nn.erf %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %result : tensor<3x4xf32>
}

func.func @nn.exp(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.exp %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.expand(%x: tensor<3x1xf32>, %shape: tensor<2xi64>) -> tensor<3x4xf32> {
  %result = nn.expand %x, %shape : (tensor<3x1xf32>, tensor<2xi64>) -> tensor<3x4xf32>
  func.return %result : tensor<3x4xf32>
}

func.func @nn.expm1(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %result = nn.expm1 %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return %result : tensor<2x4xf32>
}

func.func @nn.eye_like(%x: tensor<2x3xf32>) -> tensor<2x3xi64> {
  %result = nn.eye_like %x dtype = i64 k = 1 : (tensor<2x3xf32>) -> tensor<2x3xi64>
  func.return %result : tensor<2x3xi64>
}

func.func @nn.fast_gelu(%x: tensor<2x4xf32>, %bias: tensor<4xf32>) -> tensor<2x4xf32> {
  %result = nn.fast_gelu %x, %bias : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  func.return %result : tensor<2x4xf32>
}

func.func @nn.flatten(%x: tensor<2x4x1xf32>) -> tensor<2x4xf32> {
  %result = nn.flatten %x : (tensor<2x4x1xf32>) -> tensor<2x4xf32>
  func.return %result : tensor<2x4xf32>
}

func.func @nn.floor(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.floor %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.fused_conv(%x: tensor<1x2x8x8xf32>, %w: tensor<4x2x3x3xf32>) -> tensor<1x4x6x6xf32> {
  %result = nn.fused_conv %x, %w activation = "Relu" : (tensor<1x2x8x8xf32>, tensor<4x2x3x3xf32>) -> tensor<1x4x6x6xf32>
  func.return %result : tensor<1x4x6x6xf32>
}

func.func @nn.fused_gemm(%a: tensor<2x4xf32>, %b: tensor<4x3xf32>) -> tensor<2x3xf32> {
  %result = nn.fused_gemm %a, %b activation = "Relu" : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  func.return %result : tensor<2x3xf32>
}

func.func @nn.fused_matmul(%a: tensor<2x4xf32>, %b: tensor<3x4xf32>) -> tensor<2x3xf32> {
  %result = nn.fused_matmul %a, %b alpha = 0.5 transB = true : (tensor<2x4xf32>, tensor<3x4xf32>) -> tensor<2x3xf32>
  func.return %result : tensor<2x3xf32>
}

func.func @nn.gather(%x: tensor<3xf32>, %indices: tensor<i64>) -> tensor<f32> {
  %result = nn.gather %x, %indices : (tensor<3xf32>, tensor<i64>) -> tensor<f32>
  func.return %result : tensor<f32>
}

func.func @nn.gather_elements(%x: tensor<3x3xf32>, %indices: tensor<2x3xi64>) -> tensor<2x3xf32> {
  %result = nn.gather_elements %x, %indices : (tensor<3x3xf32>, tensor<2x3xi64>) -> tensor<2x3xf32>
  func.return %result : tensor<2x3xf32>
}

func.func @nn.gather_nd(%x: tensor<2x2x2xf32>, %indices: tensor<2x1x2xi64>) -> tensor<2x1x2xf32> {
  %result = nn.gather_nd %x, %indices : (tensor<2x2x2xf32>, tensor<2x1x2xi64>) -> tensor<2x1x2xf32>
  func.return %result : tensor<2x1x2xf32>
}

func.func @nn.gelu(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.gelu %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.gemm(%a: tensor<2x4xf32>, %b: tensor<4x3xf32>) -> tensor<2x3xf32> {
  %result = nn.gemm %a, %b : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  func.return %result : tensor<2x3xf32>
}

func.func @nn.global_average_pool(%x: tensor<1x1x3x3xf32>) -> tensor<1x1x1x1xf32> {
  %result = nn.global_average_pool %x : (tensor<1x1x3x3xf32>) -> tensor<1x1x1x1xf32>
  func.return %result : tensor<1x1x1x1xf32>
}

func.func @nn.global_lp_pool(%x: tensor<1x2x2xf32>) -> tensor<1x2x1xf32> {
  %result = nn.global_lp_pool %x p = 3 : (tensor<1x2x2xf32>) -> tensor<1x2x1xf32>
  func.return %result : tensor<1x2x1xf32>
}

func.func @nn.global_max_pool(%x: tensor<2x4x10xf32>) -> tensor<2x4x1xf32> {
  %result = nn.global_max_pool %x : (tensor<2x4x10xf32>) -> tensor<2x4x1xf32>
  func.return %result : tensor<2x4x1xf32>
}

func.func @nn.glu(%x: tensor<3x4xf32>) -> tensor<3x2xf32> {
  %result = nn.glu %x : (tensor<3x4xf32>) -> tensor<3x2xf32>
  func.return %result : tensor<3x2xf32>
}

func.func @nn.greater(%a: tensor<10xf32>, %b: tensor<10xf32>) -> tensor<10xi1> {
  %result = nn.greater %a, %b : (tensor<10xf32>, tensor<10xf32>) -> tensor<10xi1>
  func.return %result : tensor<10xi1>
}

func.func @nn.greater_or_equal(%a: tensor<3x4x5xf32>, %b: tensor<3x4x5xf32>) -> tensor<3x4x5xi1> {
  %result = nn.greater_or_equal %a, %b : (tensor<3x4x5xf32>, tensor<3x4x5xf32>) -> tensor<3x4x5xi1>
  func.return %result : tensor<3x4x5xi1>
}

func.func @nn.grid_sample(%x: tensor<1x1x3x2xf32>, %grid: tensor<1x2x4x2xf32>) -> tensor<1x1x2x4xf32> {
  %result = nn.grid_sample %x, %grid : (tensor<1x1x3x2xf32>, tensor<1x2x4x2xf32>) -> tensor<1x1x2x4xf32>
  func.return %result : tensor<1x1x2x4xf32>
}

func.func @nn.group_norm(%x: tensor<2x4x3x3xf32>, %scale: tensor<4xf32>, %bias: tensor<4xf32>) -> tensor<2x4x3x3xf32> {
  %result = nn.group_norm %x, %scale, %bias num_groups = 2 : (tensor<2x4x3x3xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<2x4x3x3xf32>
  func.return %result : tensor<2x4x3x3xf32>
}

func.func @nn.group_query_attention(%q: tensor<1x3x32xf32>, %k: tensor<1x3x16xf32>, %v: tensor<1x3x16xf32>, %past_key: tensor<1x1x8x16xf32>, %past_value: tensor<1x1x8x16xf32>, %seqlens_k: tensor<1xi32>, %total_sequence_length: tensor<i32>) -> tensor<1x3x32xf32> {
  %result = nn.group_query_attention %q, %k, %v, %past_key, %past_value, %seqlens_k, %total_sequence_length num_heads = 2 kv_num_heads = 1 : (tensor<1x3x32xf32>, tensor<1x3x16xf32>, tensor<1x3x16xf32>, tensor<1x1x8x16xf32>, tensor<1x1x8x16xf32>, tensor<1xi32>, tensor<i32>) -> tensor<1x3x32xf32>
  func.return %result : tensor<1x3x32xf32>
}

func.func @nn.gru(%x: tensor<2x1x3xf32>, %w: tensor<2x6x3xf32>, %r: tensor<2x6x2xf32>, %bias: tensor<2x12xf32>) -> tensor<2x2x1x2xf32> {
  %result = nn.gru %x, %w, %r, %bias direction = "bidirectional" : (tensor<2x1x3xf32>, tensor<2x6x3xf32>, tensor<2x6x2xf32>, tensor<2x12xf32>) -> tensor<2x2x1x2xf32>
  func.return %result : tensor<2x2x1x2xf32>
}

func.func @nn.hamming_window(%size: tensor<i32>) -> tensor<?xf32> {
  %result = nn.hamming_window %size : (tensor<i32>) -> tensor<?xf32>
  func.return %result : tensor<?xf32>
}

func.func @nn.hann_window(%size: tensor<i32>) -> tensor<?xf32> {
  %result = nn.hann_window %size : (tensor<i32>) -> tensor<?xf32>
  func.return %result : tensor<?xf32>
}

func.func @nn.hard_sigmoid(%x: tensor<3x4x5xf32>) -> tensor<3x4x5xf32> {
  %result = nn.hard_sigmoid %x : (tensor<3x4x5xf32>) -> tensor<3x4x5xf32>
  func.return %result : tensor<3x4x5xf32>
}

func.func @nn.hard_swish(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %result = nn.hard_swish %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %result : tensor<3x4xf32>
}

func.func @nn.hardmax(%x: tensor<1x4xf32>) -> tensor<1x4xf32> {
  %result = nn.hardmax %x : (tensor<1x4xf32>) -> tensor<1x4xf32>
  func.return %result : tensor<1x4xf32>
}

func.func @nn.identity(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %result = nn.identity %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %result : tensor<3x4xf32>
}

func.func @nn.if(%condition: tensor<i1>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %result = nn.if %condition : (tensor<i1>) -> tensor<4xf32> then_branch {
    %negated = nn.neg %x : (tensor<4xf32>) -> tensor<4xf32>
    nn.yield %negated : (tensor<4xf32>) -> ()
  } else_branch {
    nn.yield %x : (tensor<4xf32>) -> ()
  }
  func.return %result : tensor<4xf32>
}

func.func @nn.instance_norm(%x: tensor<2x2x27xf32>, %scale: tensor<2xf32>, %bias: tensor<2xf32>) -> tensor<2x2x27xf32> {
  %result = nn.instance_norm %x, %scale, %bias : (tensor<2x2x27xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2x2x27xf32>
  func.return %result : tensor<2x2x27xf32>
}

func.func @nn.is_inf(%x: tensor<6xf32>) -> tensor<6xi1> {
  %result = nn.is_inf %x : (tensor<6xf32>) -> tensor<6xi1>
  func.return %result : tensor<6xi1>
}

func.func @nn.is_nan(%x: tensor<6xf32>) -> tensor<6xi1> {
  %result = nn.is_nan %x : (tensor<6xf32>) -> tensor<6xi1>
  func.return %result : tensor<6xi1>
}

func.func @nn.layer_norm(%x: tensor<3x4xf32>, %scale: tensor<4xf32>, %bias: tensor<4xf32>) -> tensor<3x4xf32> {
  %result = nn.layer_norm %x, %scale, %bias : (tensor<3x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<3x4xf32>
  func.return %result : tensor<3x4xf32>
}

func.func @nn.leaky_relu(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %result = nn.leaky_relu %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %result : tensor<3x4xf32>
}

func.func @nn.less(%a: tensor<2x4xf32>, %b: tensor<4xf32>) -> tensor<2x4xi1> {
  %result = nn.less %a, %b : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xi1>
  func.return %result : tensor<2x4xi1>
}

func.func @nn.less_or_equal(%a: tensor<3x4x5xf32>, %b: tensor<3x4x5xf32>) -> tensor<3x4x5xi1> {
  %result = nn.less_or_equal %a, %b : (tensor<3x4x5xf32>, tensor<3x4x5xf32>) -> tensor<3x4x5xi1>
  func.return %result : tensor<3x4x5xi1>
}

func.func @nn.log(%x: tensor<2xf32>) -> tensor<2xf32> {
  %result = nn.log %x : (tensor<2xf32>) -> tensor<2xf32>
  func.return %result : tensor<2xf32>
}

func.func @nn.log1p(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %result = nn.log1p %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return %result : tensor<2x4xf32>
}

func.func @nn.log_softmax(%x: tensor<1x3xf32>) -> tensor<1x3xf32> {
  %result = nn.log_softmax %x : (tensor<1x3xf32>) -> tensor<1x3xf32>
  func.return %result : tensor<1x3xf32>
}

func.func @nn.loop(%trip_count: tensor<i64>, %condition: tensor<i1>, %initial: tensor<1xf32>) -> (tensor<?xf32>, tensor<?x?xf32>) {
  %result, %result_1 = nn.loop %trip_count, %condition, %initial : (tensor<i64>, tensor<i1>, tensor<1xf32>) -> (tensor<?xf32>, tensor<?x?xf32>) body {
  ^bb0(%0: tensor<i64>, %1: tensor<i1>, %2: tensor<?xf32>):
    %3 = nn.identity %1 : (tensor<i1>) -> tensor<i1>
    %4 = nn.constant <[1.0, 2.0, 3.0, 4.0, 5.0] : tensor<5xf32>>
    %5 = nn.constant <1 : tensor<i64>>
    %6 = nn.add %0, %5 : (tensor<i64>, tensor<i64>) -> tensor<i64>
    %7 = nn.constant <[0] : tensor<1xi64>>
    %8 = nn.unsqueeze %0, %7 : (tensor<i64>, tensor<1xi64>) -> tensor<1xi64>
    %9 = nn.constant <[0] : tensor<1xi64>>
    %10 = nn.unsqueeze %6, %9 : (tensor<i64>, tensor<1xi64>) -> tensor<1xi64>
    %11 = nn.slice %4, %8, %10 : (tensor<5xf32>, tensor<1xi64>, tensor<1xi64>) -> tensor<?xf32>
    %12 = nn.add %2, %11 : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
    %13 = nn.identity %12 : (tensor<?xf32>) -> tensor<?xf32>
    nn.yield %3, %12, %13 : (tensor<i1>, tensor<?xf32>, tensor<?xf32>) -> ()
  }
  func.return %result, %result_1 : tensor<?xf32>, tensor<?x?xf32>
}

func.func @nn.lp_norm(%x: tensor<2xf32>) -> tensor<2xf32> {
  %result = nn.lp_norm %x axis = 0 p = 1 : (tensor<2xf32>) -> tensor<2xf32>
  func.return %result : tensor<2xf32>
}

func.func @nn.lp_pool(%x: tensor<1x3x32xf32>) -> tensor<1x3x31xf32> {
  %result = nn.lp_pool %x strides = [1] kernel_shape = [2] p = 3 : (tensor<1x3x32xf32>) -> tensor<1x3x31xf32>
  func.return %result : tensor<1x3x31xf32>
}

func.func @nn.lrn(%x: tensor<1x5x5x5xf32>) -> tensor<1x5x5x5xf32> {
  %result = nn.lrn %x size = 3 : (tensor<1x5x5x5xf32>) -> tensor<1x5x5x5xf32>
  func.return %result : tensor<1x5x5x5xf32>
}

func.func @nn.lstm(%x: tensor<1x3x2xf32>, %w: tensor<1x12x2xf32>, %r: tensor<1x12x3xf32>) -> (tensor<1x1x3x3xf32>, tensor<1x3x3xf32>) {
  %result, %result_1 = nn.lstm %x, %w, %r hidden_size = 3 outputs = 2 : (tensor<1x3x2xf32>, tensor<1x12x2xf32>, tensor<1x12x3xf32>) -> (tensor<1x1x3x3xf32>, tensor<1x3x3xf32>)
  func.return %result, %result_1 : tensor<1x1x3x3xf32>, tensor<1x3x3xf32>
}

func.func @nn.matmul(%a: tensor<2x4xf32>, %b: tensor<4x3xf32>) -> tensor<2x3xf32> {
  %result = nn.matmul %a, %b : (tensor<2x4xf32>, tensor<4x3xf32>) -> tensor<2x3xf32>
  func.return %result : tensor<2x3xf32>
}

func.func @nn.max(%inputs: tensor<3x4xf32>, %inputs_1: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %result = nn.max %inputs, %inputs_1 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %result : tensor<3x4xf32>
}

func.func @nn.max_pool(%x: tensor<1x2x4x4xf32>) -> tensor<1x2x3x3xf32> {
  %result = nn.max_pool %x kernel_shape = [2, 2] : (tensor<1x2x4x4xf32>) -> tensor<1x2x3x3xf32>
  func.return %result : tensor<1x2x3x3xf32>
}

func.func @nn.max_roi_pool(%x: tensor<1x2x8x8xf32>, %rois: tensor<3x5xf32>) -> tensor<3x2x2x2xf32> {
  %result = nn.max_roi_pool %x, %rois pooled_shape = [2, 2] : (tensor<1x2x8x8xf32>, tensor<3x5xf32>) -> tensor<3x2x2x2xf32>
  func.return %result : tensor<3x2x2x2xf32>
}

func.func @nn.max_unpool(%x: tensor<1x1x2xf32>, %indices: tensor<1x1x2xi64>) -> tensor<1x1x4xf32> {
  %result = nn.max_unpool %x, %indices kernel_shape = [2] strides = [2] : (tensor<1x1x2xf32>, tensor<1x1x2xi64>) -> tensor<1x1x4xf32>
  func.return %result : tensor<1x1x4xf32>
}

func.func @nn.mean(%inputs: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.mean %inputs : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.mean_variance_norm(%x: tensor<2xf32>) -> tensor<2xf32> {
  %result = nn.mean_variance_norm %x axes = [0] : (tensor<2xf32>) -> tensor<2xf32>
  func.return %result : tensor<2xf32>
}

func.func @nn.mel_weight_matrix(%num_mel_bins: tensor<i32>, %dft_length: tensor<i32>, %sample_rate: tensor<i32>, %lower_edge_hertz: tensor<f32>, %upper_edge_hertz: tensor<f32>) -> tensor<?x?xf32> {
  %result = nn.mel_weight_matrix %num_mel_bins, %dft_length, %sample_rate, %lower_edge_hertz, %upper_edge_hertz : (tensor<i32>, tensor<i32>, tensor<i32>, tensor<f32>, tensor<f32>) -> tensor<?x?xf32>
  func.return %result : tensor<?x?xf32>
}

func.func @nn.min(%inputs: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.min %inputs : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.mish(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %result = nn.mish %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %result : tensor<3x4xf32>
}

func.func @nn.mod(%a: tensor<6xf32>, %b: tensor<6xf32>) -> tensor<6xf32> {
  %result = nn.mod %a, %b : (tensor<6xf32>, tensor<6xf32>) -> tensor<6xf32>
  func.return %result : tensor<6xf32>
}

func.func @nn.mul(%a: tensor<4xf32>, %b: tensor<f32>) -> tensor<4xf32> {
  %result = nn.mul %a, %b : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  func.return %result : tensor<4xf32>
}

func.func @nn.multi_head_attention(%q: tensor<1x3x8xf32>, %k: tensor<1x3x8xf32>, %v: tensor<1x3x8xf32>) -> tensor<1x3x8xf32> {
  %result = nn.multi_head_attention %q, %k, %v num_heads = 2 : (tensor<1x3x8xf32>, tensor<1x3x8xf32>, tensor<1x3x8xf32>) -> tensor<1x3x8xf32>
  func.return %result : tensor<1x3x8xf32>
}

func.func @nn.multinomial(%x: tensor<2x4xf32>) -> tensor<2x3xi32> {
  %result = nn.multinomial %x sample_size = 3 : (tensor<2x4xf32>) -> tensor<2x3xi32>
  func.return %result : tensor<2x3xi32>
}

func.func @nn.neg(%x: tensor<2xf32>) -> tensor<2xf32> {
  %result = nn.neg %x : (tensor<2xf32>) -> tensor<2xf32>
  func.return %result : tensor<2xf32>
}

func.func @nn.negative_log_likelihood_loss(%x: tensor<3x5x6x6xf32>, %target: tensor<3x6x6xi64>) -> tensor<f32> {
  %result = nn.negative_log_likelihood_loss %x, %target : (tensor<3x5x6x6xf32>, tensor<3x6x6xi64>) -> tensor<f32>
  func.return %result : tensor<f32>
}

func.func @nn.non_max_suppression(%boxes: tensor<1x9x4xf32>, %scores: tensor<1x2x9xf32>, %max_output_boxes_per_class: tensor<i64>, %score_threshold: tensor<f32>) -> tensor<?x3xi64> {
  %result = nn.non_max_suppression %boxes, %scores, %max_output_boxes_per_class, _, %score_threshold : (tensor<1x9x4xf32>, tensor<1x2x9xf32>, tensor<i64>, tensor<f32>) -> tensor<?x3xi64>
  func.return %result : tensor<?x3xi64>
}

func.func @nn.non_zero(%x: tensor<2x2xi1>) -> tensor<2x?xi64> {
  %result = nn.non_zero %x : (tensor<2x2xi1>) -> tensor<2x?xi64>
  func.return %result : tensor<2x?xi64>
}

func.func @nn.not(%x: tensor<3x4xi1>) -> tensor<3x4xi1> {
  %result = nn.not %x : (tensor<3x4xi1>) -> tensor<3x4xi1>
  func.return %result : tensor<3x4xi1>
}

func.func @nn.one_hot(%indices: tensor<3xi64>, %depth: tensor<f32>, %values: tensor<2xi32>) -> tensor<3x?xi32> {
  %result = nn.one_hot %indices, %depth, %values : (tensor<3xi64>, tensor<f32>, tensor<2xi32>) -> tensor<3x?xi32>
  func.return %result : tensor<3x?xi32>
}

func.func @nn.opaque(%x: tensor<4xf32>) -> tensor<4xf32> {
  // Zeros stand in for the serialized node here.
  %result = nn.opaque %x op_type = "Mystery" domain = "example" opset = 1 outputs = 1 proto = #nn.tensor<0 : tensor<64xui8>> : (tensor<4xf32>) -> tensor<4xf32>
  func.return %result : tensor<4xf32>
}

func.func @nn.or(%a: tensor<2x4xi1>, %b: tensor<2x4xi1>) -> tensor<2x4xi1> {
  %result = nn.or %a, %b : (tensor<2x4xi1>, tensor<2x4xi1>) -> tensor<2x4xi1>
  func.return %result : tensor<2x4xi1>
}

func.func @nn.pad(%x: tensor<3x4xf32>, %pads: tensor<4xi64>) -> tensor<4x7xf32> {
  %result = nn.pad %x, %pads mode = "reflect" : (tensor<3x4xf32>, tensor<4xi64>) -> tensor<4x7xf32>
  func.return %result : tensor<4x7xf32>
}

func.func @nn.pow(%a: tensor<3xf32>, %b: tensor<f32>) -> tensor<3xf32> {
  %result = nn.pow %a, %b : (tensor<3xf32>, tensor<f32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.prelu(%x: tensor<4x3xf32>, %slope: tensor<3xf32>) -> tensor<4x3xf32> {
  %result = nn.prelu %x, %slope : (tensor<4x3xf32>, tensor<3xf32>) -> tensor<4x3xf32>
  func.return %result : tensor<4x3xf32>
}

func.func @nn.quick_gelu(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %result = nn.quick_gelu %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return %result : tensor<2x4xf32>
}

func.func @nn.random_normal_like(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %result = nn.random_normal_like %x : (tensor<2x4xf32>) -> tensor<2x4xf32>
  func.return %result : tensor<2x4xf32>
}

func.func @nn.random_uniform_like(%x: tensor<10xf32>) -> tensor<10xf32> {
  %result = nn.random_uniform_like %x dtype = f32 : (tensor<10xf32>) -> tensor<10xf32>
  func.return %result : tensor<10xf32>
}

func.func @nn.range(%start: tensor<i64>, %limit: tensor<i64>, %delta: tensor<i64>) -> tensor<32xi64> {
  %result = nn.range %start, %limit, %delta : (tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<32xi64>
  func.return %result : tensor<32xi64>
}

func.func @nn.reciprocal(%x: tensor<2xf32>) -> tensor<2xf32> {
  %result = nn.reciprocal %x : (tensor<2xf32>) -> tensor<2xf32>
  func.return %result : tensor<2xf32>
}

func.func @nn.reduce_l1(%x: tensor<3x2x2xf32>, %axes: tensor<0xi64>) -> tensor<1x1x1xf32> {
  %result = nn.reduce_l1 %x, %axes : (tensor<3x2x2xf32>, tensor<0xi64>) -> tensor<1x1x1xf32>
  func.return %result : tensor<1x1x1xf32>
}

func.func @nn.reduce_l2(%x: tensor<3x4xf32>) -> tensor<1x1xf32> {
  %result = nn.reduce_l2 %x : (tensor<3x4xf32>) -> tensor<1x1xf32>
  func.return %result : tensor<1x1xf32>
}

func.func @nn.reduce_log_sum(%x: tensor<2x0x4xf32>, %axes: tensor<1xi64>) -> tensor<?x?x?xf32> {
  %result = nn.reduce_log_sum %x, %axes : (tensor<2x0x4xf32>, tensor<1xi64>) -> tensor<?x?x?xf32>
  func.return %result : tensor<?x?x?xf32>
}

func.func @nn.reduce_log_sum_exp(%x: tensor<256x256xf16>, %axes: tensor<2xi64>) -> tensor<?x?xf16> {
  %result = nn.reduce_log_sum_exp %x, %axes : (tensor<256x256xf16>, tensor<2xi64>) -> tensor<?x?xf16>
  func.return %result : tensor<?x?xf16>
}

func.func @nn.reduce_max(%x: tensor<3x4xf32>) -> tensor<f32> {
  %result = nn.reduce_max %x keepdims = false : (tensor<3x4xf32>) -> tensor<f32>
  func.return %result : tensor<f32>
}

func.func @nn.reduce_mean(%x: tensor<3x4xf32>, %axes: tensor<1xi64>) -> tensor<3x1xf32> {
  %result = nn.reduce_mean %x, %axes : (tensor<3x4xf32>, tensor<1xi64>) -> tensor<3x1xf32>
  func.return %result : tensor<3x1xf32>
}

func.func @nn.reduce_min(%x: tensor<3x8xf32>) -> tensor<f32> {
  %result = nn.reduce_min %x keepdims = false : (tensor<3x8xf32>) -> tensor<f32>
  func.return %result : tensor<f32>
}

func.func @nn.reduce_prod(%x: tensor<2xi64>) -> tensor<1xi64> {
  %result = nn.reduce_prod %x : (tensor<2xi64>) -> tensor<1xi64>
  func.return %result : tensor<1xi64>
}

func.func @nn.reduce_sum(%x: tensor<3x4xf32>) -> tensor<1x1xf32> {
  %result = nn.reduce_sum %x : (tensor<3x4xf32>) -> tensor<1x1xf32>
  func.return %result : tensor<1x1xf32>
}

func.func @nn.reduce_sum_square(%x: tensor<3x2x2xf32>, %axes: tensor<0xi64>) -> tensor<1x1x1xf32> {
  %result = nn.reduce_sum_square %x, %axes : (tensor<3x2x2xf32>, tensor<0xi64>) -> tensor<1x1x1xf32>
  func.return %result : tensor<1x1x1xf32>
}

func.func @nn.relu(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %result = nn.relu %x : (tensor<2x3xf32>) -> tensor<2x3xf32>
  func.return %result : tensor<2x3xf32>
}

func.func @nn.reshape(%x: tensor<5xf32>, %shape: tensor<1xi64>) -> tensor<5xf32> {
  %result = nn.reshape %x, %shape : (tensor<5xf32>, tensor<1xi64>) -> tensor<5xf32>
  func.return %result : tensor<5xf32>
}

func.func @nn.resize(%x: tensor<1x2x2x3xf32>, %scales: tensor<4xf32>) -> tensor<1x2x8x6xf32> {
  %result = nn.resize %x, _, %scales : (tensor<1x2x2x3xf32>, tensor<4xf32>) -> tensor<1x2x8x6xf32>
  func.return %result : tensor<1x2x8x6xf32>
}

func.func @nn.reverse_sequence(%x: tensor<4x4xf32>, %sequence_lens: tensor<4xi64>) -> tensor<4x4xf32> {
  %result = nn.reverse_sequence %x, %sequence_lens : (tensor<4x4xf32>, tensor<4xi64>) -> tensor<4x4xf32>
  func.return %result : tensor<4x4xf32>
}

func.func @nn.rms_norm(%x: tensor<2x4xf32>, %scale: tensor<4xf32>) -> tensor<2x4xf32> {
  %result = nn.rms_norm %x, %scale : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  func.return %result : tensor<2x4xf32>
}

func.func @nn.rnn(%x: tensor<5x2x4xf32>, %w: tensor<1x3x4xf32>, %r: tensor<1x3x3xf32>, %initial_h: tensor<1x2x3xf32>) -> tensor<5x1x2x3xf32> {
  %result = nn.rnn %x, %w, %r, _, _, %initial_h hidden_size = 3 : (tensor<5x2x4xf32>, tensor<1x3x4xf32>, tensor<1x3x3xf32>, tensor<1x2x3xf32>) -> tensor<5x1x2x3xf32>
  func.return %result : tensor<5x1x2x3xf32>
}

func.func @nn.roi_align(%x: tensor<1x1x10x10xf32>, %rois: tensor<3x4xf32>, %batch_indices: tensor<3xi64>) -> tensor<3x1x5x5xf32> {
  %result = nn.roi_align %x, %rois, %batch_indices output_height = 5 output_width = 5 sampling_ratio = 2 : (tensor<1x1x10x10xf32>, tensor<3x4xf32>, tensor<3xi64>) -> tensor<3x1x5x5xf32>
  func.return %result : tensor<3x1x5x5xf32>
}

func.func @nn.rotary_embedding(%x: tensor<1x2x3x4xf32>, %cos_cache: tensor<1x3x2xf32>, %sin_cache: tensor<1x3x2xf32>) -> tensor<1x2x3x4xf32> {
  %result = nn.rotary_embedding %x, %cos_cache, %sin_cache : (tensor<1x2x3x4xf32>, tensor<1x3x2xf32>, tensor<1x3x2xf32>) -> tensor<1x2x3x4xf32>
  func.return %result : tensor<1x2x3x4xf32>
}

func.func @nn.round(%x: tensor<15xf32>) -> tensor<15xf32> {
  %result = nn.round %x : (tensor<15xf32>) -> tensor<15xf32>
  func.return %result : tensor<15xf32>
}

func.func @nn.scan(%first: tensor<4xf32>, %rows: tensor<3x4xf32>) -> tensor<4xf32> {
  %result = nn.scan %first, %rows num_scan_inputs = 1 : (tensor<4xf32>, tensor<3x4xf32>) -> tensor<4xf32> body {
  ^bb0(%sum: tensor<4xf32>, %row: tensor<4xf32>):
    %next = nn.add %sum, %row : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    nn.yield %next : (tensor<4xf32>) -> ()
  }
  func.return %result : tensor<4xf32>
}

func.func @nn.scatter(%x: tensor<3x3xf32>, %indices: tensor<2x3xi64>, %updates: tensor<2x3xf32>) -> tensor<3x3xf32> {
  %result = nn.scatter %x, %indices, %updates : (tensor<3x3xf32>, tensor<2x3xi64>, tensor<2x3xf32>) -> tensor<3x3xf32>
  func.return %result : tensor<3x3xf32>
}

func.func @nn.scatter_elements(%x: tensor<3x3xf32>, %indices: tensor<2x3xi64>, %updates: tensor<2x3xf32>) -> tensor<3x3xf32> {
  %result = nn.scatter_elements %x, %indices, %updates : (tensor<3x3xf32>, tensor<2x3xi64>, tensor<2x3xf32>) -> tensor<3x3xf32>
  func.return %result : tensor<3x3xf32>
}

func.func @nn.scatter_nd(%x: tensor<4x3xf32>, %indices: tensor<2x1xi64>, %updates: tensor<2x3xf32>) -> tensor<4x3xf32> {
  %result = nn.scatter_nd %x, %indices, %updates : (tensor<4x3xf32>, tensor<2x1xi64>, tensor<2x3xf32>) -> tensor<4x3xf32>
  func.return %result : tensor<4x3xf32>
}

func.func @nn.self_attention(%x: tensor<1x32x8xf32>, %weights: tensor<8x20xf32>, %bias: tensor<20xf32>, %mask: tensor<1xi32>) -> tensor<1x32x4xf32> {
  %result = nn.self_attention %x, %weights, %bias, %mask num_heads = 2 scale = 0.2 qkv_hidden_sizes = [8, 8, 4] : (tensor<1x32x8xf32>, tensor<8x20xf32>, tensor<20xf32>, tensor<1xi32>) -> tensor<1x32x4xf32>
  func.return %result : tensor<1x32x4xf32>
}

func.func @nn.selu(%x: tensor<3x4x5xf32>) -> tensor<3x4x5xf32> {
  %result = nn.selu %x : (tensor<3x4x5xf32>) -> tensor<3x4x5xf32>
  func.return %result : tensor<3x4x5xf32>
}

func.func @nn.shape(%x: tensor<3x4xf32>) -> tensor<2xi64> {
  %result = nn.shape %x : (tensor<3x4xf32>) -> tensor<2xi64>
  func.return %result : tensor<2xi64>
}

func.func @nn.shrink(%x: tensor<5xf32>) -> tensor<5xf32> {
  %result = nn.shrink %x lambd = 1.5 : (tensor<5xf32>) -> tensor<5xf32>
  func.return %result : tensor<5xf32>
}

func.func @nn.sigmoid(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.sigmoid %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.sign(%x: tensor<11xf32>) -> tensor<11xf32> {
  %result = nn.sign %x : (tensor<11xf32>) -> tensor<11xf32>
  func.return %result : tensor<11xf32>
}

func.func @nn.simplified_layer_norm(%x: tensor<2x4xf32>, %scale: tensor<4xf32>) -> tensor<2x4xf32> {
  %result = nn.simplified_layer_norm %x, %scale : (tensor<2x4xf32>, tensor<4xf32>) -> tensor<2x4xf32>
  func.return %result : tensor<2x4xf32>
}

func.func @nn.sin(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.sin %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.sinh(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.sinh %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.size(%x: tensor<3xf32>) -> tensor<i64> {
  %result = nn.size %x : (tensor<3xf32>) -> tensor<i64>
  func.return %result : tensor<i64>
}

func.func @nn.skip_layer_norm(%x: tensor<1x2x4xf32>, %skip: tensor<1x2x4xf32>, %gamma: tensor<4xf32>) -> tensor<1x2x4xf32> {
  %result = nn.skip_layer_norm %x, %skip, %gamma : (tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<4xf32>) -> tensor<1x2x4xf32>
  func.return %result : tensor<1x2x4xf32>
}

func.func @nn.skip_rms_norm(%x: tensor<1x2x4xf32>, %skip: tensor<1x2x4xf32>, %gamma: tensor<4xf32>) -> tensor<1x2x4xf32> {
  %result = nn.skip_rms_norm %x, %skip, %gamma : (tensor<1x2x4xf32>, tensor<1x2x4xf32>, tensor<4xf32>) -> tensor<1x2x4xf32>
  func.return %result : tensor<1x2x4xf32>
}

func.func @nn.slice(%x: tensor<3x4xf32>, %starts: tensor<1xi64>, %ends: tensor<1xi64>, %axes: tensor<1xi64>) -> tensor<3x1xf32> {
  %result = nn.slice %x, %starts, %ends, %axes : (tensor<3x4xf32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3x1xf32>
  func.return %result : tensor<3x1xf32>
}

func.func @nn.softmax(%x: tensor<1x3xf32>) -> tensor<1x3xf32> {
  %result = nn.softmax %x : (tensor<1x3xf32>) -> tensor<1x3xf32>
  func.return %result : tensor<1x3xf32>
}

func.func @nn.softmax_cross_entropy_loss(%x: tensor<3x5xf32>, %target: tensor<3xi64>) -> tensor<f32> {
  %result = nn.softmax_cross_entropy_loss %x, %target reduction = "sum" : (tensor<3x5xf32>, tensor<3xi64>) -> tensor<f32>
  func.return %result : tensor<f32>
}

func.func @nn.softplus(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.softplus %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.softsign(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.softsign %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.space_to_depth(%x: tensor<1x1x4x6xf32>) -> tensor<1x4x2x3xf32> {
  %result = nn.space_to_depth %x blocksize = 2 : (tensor<1x1x4x6xf32>) -> tensor<1x4x2x3xf32>
  func.return %result : tensor<1x4x2x3xf32>
}

func.func @nn.split(%x: tensor<5xf32>) -> (tensor<3xf32>, tensor<2xf32>) {
  %result, %result_1 = nn.split %x num_outputs = 2 outputs = 2 : (tensor<5xf32>) -> (tensor<3xf32>, tensor<2xf32>)
  func.return %result, %result_1 : tensor<3xf32>, tensor<2xf32>
}

func.func @nn.sqrt(%x: tensor<3x1xf32>) -> tensor<3x1xf32> {
  %result = nn.sqrt %x : (tensor<3x1xf32>) -> tensor<3x1xf32>
  func.return %result : tensor<3x1xf32>
}

func.func @nn.squeeze(%x: tensor<?x1x3xf32>, %axes: tensor<1xi64>) -> tensor<?x3xf32> {
  %result = nn.squeeze %x, %axes : (tensor<?x1x3xf32>, tensor<1xi64>) -> tensor<?x3xf32>
  func.return %result : tensor<?x3xf32>
}

func.func @nn.stft(%signal: tensor<1x128x1xf32>, %frame_step: tensor<i64>, %window: tensor<16xf32>) -> tensor<1x?x9x2xf32> {
  %result = nn.stft %signal, %frame_step, %window : (tensor<1x128x1xf32>, tensor<i64>, tensor<16xf32>) -> tensor<1x?x9x2xf32>
  func.return %result : tensor<1x?x9x2xf32>
}

func.func @nn.sub(%a: tensor<3x4xf32>, %b: tensor<f32>) -> tensor<3x4xf32> {
  %result = nn.sub %a, %b : (tensor<3x4xf32>, tensor<f32>) -> tensor<3x4xf32>
  func.return %result : tensor<3x4xf32>
}

func.func @nn.sum(%inputs: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.sum %inputs : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.swish(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.swish %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.tan(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.tan %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.tanh(%x: tensor<3xf32>) -> tensor<3xf32> {
  %result = nn.tanh %x : (tensor<3xf32>) -> tensor<3xf32>
  func.return %result : tensor<3xf32>
}

func.func @nn.tensor_scatter(%cache: tensor<3x4x5xf32>, %update: tensor<3x2x5xf32>, %write_indices: tensor<3xi64>) -> tensor<3x4x5xf32> {
  %result = nn.tensor_scatter %cache, %update, %write_indices : (tensor<3x4x5xf32>, tensor<3x2x5xf32>, tensor<3xi64>) -> tensor<3x4x5xf32>
  func.return %result : tensor<3x4x5xf32>
}

func.func @nn.thresholded_relu(%x: tensor<5xf32>) -> tensor<5xf32> {
  %result = nn.thresholded_relu %x alpha = 2.0 : (tensor<5xf32>) -> tensor<5xf32>
  func.return %result : tensor<5xf32>
}

func.func @nn.tile(%x: tensor<2x2xf32>, %repeats: tensor<2xi64>) -> tensor<?x?xf32> {
  %result = nn.tile %x, %repeats : (tensor<2x2xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  func.return %result : tensor<?x?xf32>
}

func.func @nn.top_k(%x: tensor<2x8xf32>, %k: tensor<1xi64>) -> (tensor<2x3xf32>, tensor<2x3xi64>) {
  %result, %result_1 = nn.top_k %x, %k : (tensor<2x8xf32>, tensor<1xi64>) -> (tensor<2x3xf32>, tensor<2x3xi64>)
  func.return %result, %result_1 : tensor<2x3xf32>, tensor<2x3xi64>
}

func.func @nn.transpose(%x: tensor<3x4xf32>) -> tensor<4x3xf32> {
  %result = nn.transpose %x : (tensor<3x4xf32>) -> tensor<4x3xf32>
  func.return %result : tensor<4x3xf32>
}

func.func @nn.trilu(%x: tensor<4x5xi64>) -> tensor<4x5xi64> {
  %result = nn.trilu %x : (tensor<4x5xi64>) -> tensor<4x5xi64>
  func.return %result : tensor<4x5xi64>
}

func.func @nn.unique(%x: tensor<6xf32>) -> tensor<?xf32> {
  %result = nn.unique %x sorted = false : (tensor<6xf32>) -> tensor<?xf32>
  func.return %result : tensor<?xf32>
}

func.func @nn.unsqueeze(%x: tensor<2x4xf32>, %axes: tensor<1xi64>) -> tensor<2x1x4xf32> {
  %result = nn.unsqueeze %x, %axes : (tensor<2x4xf32>, tensor<1xi64>) -> tensor<2x1x4xf32>
  func.return %result : tensor<2x1x4xf32>
}

func.func @nn.upsample(%x: tensor<1x1x2x2xf32>, %scales: tensor<4xf32>) -> tensor<1x1x4x4xf32> {
  %result = nn.upsample %x, _, %scales : (tensor<1x1x2x2xf32>, tensor<4xf32>) -> tensor<1x1x4x4xf32>
  func.return %result : tensor<1x1x4x4xf32>
}

func.func @nn.where(%condition: tensor<2xi1>, %a: tensor<2xf32>, %b: tensor<2xf32>) -> tensor<2xf32> {
  %result = nn.where %condition, %a, %b : (tensor<2xi1>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %result : tensor<2xf32>
}

func.func @nn.xor(%a: tensor<3x4xi1>, %b: tensor<3x4xi1>) -> tensor<3x4xi1> {
  %result = nn.xor %a, %b : (tensor<3x4xi1>, tensor<3x4xi1>) -> tensor<3x4xi1>
  func.return %result : tensor<3x4xi1>
}

func.func @nn.yield(%condition: tensor<i1>, %x: tensor<4xf32>) -> tensor<4xf32> {
  %result = nn.if %condition : (tensor<i1>) -> tensor<4xf32> then_branch {
    %negated = nn.neg %x : (tensor<4xf32>) -> tensor<4xf32>
    nn.yield %negated : (tensor<4xf32>) -> ()
  } else_branch {
    nn.yield %x : (tensor<4xf32>) -> ()
  }
  func.return %result : tensor<4xf32>
}
