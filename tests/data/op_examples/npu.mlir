// The examples of docs/dialects/npu.md: a function for each op, under the op's name.

func.func @npu.attention(%q: tensor<?x2x?x4xf32, ["batch", "new"]>, %k: tensor<?x2x?x4xf32, ["batch", "new"]>, %v: tensor<?x2x?x2xf32, ["batch", "new"]>, %mask: tensor<?x1x1x?xf32, ["batch", "new"]>) -> tensor<?x2x?x2xf32, ["batch", "new"]> {
  %result = npu.attention %q, %k, %v, %mask route = "attention" scale = 0.2 : (tensor<?x2x?x4xf32, ["batch", "new"]>, tensor<?x2x?x4xf32, ["batch", "new"]>, tensor<?x2x?x2xf32, ["batch", "new"]>, tensor<?x1x1x?xf32, ["batch", "new"]>) -> tensor<?x2x?x2xf32, ["batch", "new"]> epilogue {
  ^bb0(%0: tensor<f32>):
    npu.yield %0 : (tensor<f32>) -> ()
  }
  func.return %result : tensor<?x2x?x2xf32, ["batch", "new"]>
}

func.func @npu.batched(%x: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %result = npu.batched %x samples = 2 : (tensor<8x4xf32>) -> tensor<8x4xf32> body {
  ^bb0(%part: tensor<2x4xf32>):
    %y = nn.relu %part : (tensor<2x4xf32>) -> tensor<2x4xf32>
    nn.yield %y : (tensor<2x4xf32>) -> ()
  }
  func.return %result : tensor<8x4xf32>
}

func.func @npu.compressed_matmul(%a: tensor<4x16xf32>, %codes: tensor<16x3xui8>, %scale: tensor<2x3xf32>) -> tensor<4x3xf32> {
  %result = npu.compressed_matmul %a, %codes, %scale route = "compressed" bits = 8 group_size = 8 codes_order = "KN" scale_order = "GN" : (tensor<4x16xf32>, tensor<16x3xui8>, tensor<2x3xf32>) -> tensor<4x3xf32> epilogue {
  ^bb0(%0: tensor<f32>):
    npu.yield %0 : (tensor<f32>) -> ()
  }
  func.return %result : tensor<4x3xf32>
}

func.func @npu.conv(%x: tensor<1x6x6x4xui8>, %w: tensor<3x3x4x6xi16>, %zero_point: tensor<ui8>) -> tensor<1x6x6x6xi32> {
  %result = npu.conv %x, %w, %zero_point route = "igemm" strides = [1, 1] dilations = [1, 1] pads = [1, 1, 1, 1] : (tensor<1x6x6x4xui8>, tensor<3x3x4x6xi16>, tensor<ui8>) -> tensor<1x6x6x6xi32> epilogue {
  ^bb0(%0: tensor<i32>):
    npu.yield %0 : (tensor<i32>) -> ()
  }
  func.return %result : tensor<1x6x6x6xi32>
}

func.func @npu.conv_transpose(%x: tensor<1x3x1xf32>, %w: tensor<3x1x2xf32>) -> tensor<1x5x2xf32> {
  %result = npu.conv_transpose %x, %w route = "igemm" strides = [1] dilations = [1] pads = [0, 0] : (tensor<1x3x1xf32>, tensor<3x1x2xf32>) -> tensor<1x5x2xf32> epilogue {
  ^bb0(%0: tensor<f32>):
    npu.yield %0 : (tensor<f32>) -> ()
  }
  func.return %result : tensor<1x5x2xf32>
}

func.func @npu.depthwise_conv(%x: tensor<1x5x5x2xf32>, %w: tensor<3x3x4xf32>) -> tensor<1x3x3x4xf32> {
  %result = npu.depthwise_conv %x, %w route = "depthwise" strides = [1, 1] dilations = [1, 1] pads = [0, 0, 0, 0] : (tensor<1x5x5x2xf32>, tensor<3x3x4xf32>) -> tensor<1x3x3x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %result : tensor<1x3x3x4xf32>
}

func.func @npu.elementwise(%extras: tensor<f32>, %extras_1: tensor<5xf32>) -> tensor<5xf32> {
  %result = npu.elementwise %extras, %extras_1 route = "map" shape = [5] : (tensor<f32>, tensor<5xf32>) -> tensor<5xf32> epilogue {
  ^bb0(%0: tensor<f32>, %1: tensor<f32>):
    %2 = nn.mul %0, %1 : (tensor<f32>, tensor<f32>) -> tensor<f32>
    npu.yield %2 : (tensor<f32>) -> ()
  }
  func.return %result : tensor<5xf32>
}

func.func @npu.gather(%x: tensor<3xf32>, %indices: tensor<i64>) -> tensor<f32> {
  %result = npu.gather %x, %indices route = "gather" axis = 0 : (tensor<3xf32>, tensor<i64>) -> tensor<f32> epilogue {
  ^bb0(%0: tensor<f32>):
    npu.yield %0 : (tensor<f32>) -> ()
  }
  func.return %result : tensor<f32>
}

func.func @npu.matmul(%a: tensor<3x4xf32>, %b: tensor<4x5xf32>) -> tensor<3x5xf32> {
  %result = npu.matmul %a, %b route = "gemm" : (tensor<3x4xf32>, tensor<4x5xf32>) -> tensor<3x5xf32> epilogue {
  ^bb0(%0: tensor<f32>):
    npu.yield %0 : (tensor<f32>) -> ()
  }
  func.return %result : tensor<3x5xf32>
}

func.func @npu.normalize(%x: tensor<3x4xf32>, %extras: tensor<4xf32>, %extras_1: tensor<4xf32>) -> tensor<3x4xf32> {
  %result = npu.normalize %x, %extras, %extras_1 route = "rows" axis = 1 epsilon = 1.0e-05 centred = true : (tensor<3x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<3x4xf32> epilogue {
  ^bb0(%0: tensor<f32>, %1: tensor<f32>, %2: tensor<f32>):
    %3 = nn.mul %0, %1 : (tensor<f32>, tensor<f32>) -> tensor<f32>
    %4 = nn.add %3, %2 : (tensor<f32>, tensor<f32>) -> tensor<f32>
    npu.yield %4 : (tensor<f32>) -> ()
  }
  func.return %result : tensor<3x4xf32>
}

func.func @npu.pool(%x: tensor<1x3x3x4xf32>) -> tensor<1x2x2x4xf32> {
  %result = npu.pool %x route = "window" strides = [1, 1] dilations = [1, 1] pads = [0, 0, 0, 0] kernel = [2, 2] combiner = "max" : (tensor<1x3x3x4xf32>) -> tensor<1x2x2x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %result : tensor<1x2x2x4xf32>
}

func.func @npu.reduce(%x: tensor<3x8xf32>) -> tensor<1x1xf32> {
  %result = npu.reduce %x route = "reduce" axes = [0, 1] combiner = "max" : (tensor<3x8xf32>) -> tensor<1x1xf32> epilogue {
  ^bb0(%0: tensor<f32>):
    npu.yield %0 : (tensor<f32>) -> ()
  }
  func.return %result : tensor<1x1xf32>
}

func.func @npu.softmax(%x: tensor<4x30xf32>) -> tensor<4x30xf32> {
  %result = npu.softmax %x route = "rows" axis = 1 : (tensor<4x30xf32>) -> tensor<4x30xf32> epilogue {
  ^bb0(%0: tensor<f32>):
    npu.yield %0 : (tensor<f32>) -> ()
  }
  func.return %result : tensor<4x30xf32>
}

func.func @npu.yield(%x: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %result = npu.elementwise %x route = "map" shape = [2, 4] : (tensor<2x4xf32>) -> tensor<2x4xf32> epilogue {
  ^bb0(%a: tensor<f32>):
    %y = nn.relu %a : (tensor<f32>) -> tensor<f32>
    npu.yield %y : (tensor<f32>) -> ()
  }
  func.return %result : tensor<2x4xf32>
}

func.func @npu.call_region(%x: tensor<1x8xi8>) -> tensor<1x2xi8> {
  %result = npu.call_region %x number = 0 outputs = 1 : (tensor<1x8xi8>) -> tensor<1x2xi8>
  func.return %result : tensor<1x2xi8>
}
