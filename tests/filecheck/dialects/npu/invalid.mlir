// RUN: npuc-opt %s --split-input-file --verify-diagnostics --parsing-diagnostics | filecheck %s

// CHECK: input channels against the weights
func.func @main(%x: tensor<1x3x3x4xf32>, %w: tensor<3x3x3x2xf32>) -> tensor<1x1x1x2xf32> {
  %y = npu.conv %x, %w route = "igemm" strides = [1, 1] dilations = [1, 1] pads = [0, 0, 0, 0] : (tensor<1x3x3x4xf32>, tensor<3x3x3x2xf32>) -> tensor<1x1x1x2xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<1x1x1x2xf32>
}

// -----

// CHECK: the route taps takes one group
func.func @main(%x: tensor<1x3x4xf32>, %w: tensor<3x2x2xf32>) -> tensor<1x1x2xf32> {
  %y = npu.conv %x, %w route = "taps" strides = [1] dilations = [1] pads = [0, 0] groups = 2 : (tensor<1x3x4xf32>, tensor<3x2x2xf32>) -> tensor<1x1x2xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<1x1x2xf32>
}

// -----

// CHECK: 3 filters do not form 2 groups
func.func @main(%x: tensor<1x3x3x4xf32>, %w: tensor<3x3x2x3xf32>) -> tensor<1x1x1x3xf32> {
  %y = npu.conv %x, %w route = "igemm" strides = [1, 1] dilations = [1, 1] pads = [0, 0, 0, 0] groups = 2 : (tensor<1x3x3x4xf32>, tensor<3x3x2x3xf32>) -> tensor<1x1x1x3xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<1x1x1x3xf32>
}

// -----

// CHECK: must all have 2 spatial axes
func.func @main(%x: tensor<1x3x3x4xf32>, %w: tensor<3x3x4x2xf32>) -> tensor<1x1x1x2xf32> {
  %y = npu.conv %x, %w route = "igemm" strides = [1, 1] dilations = [1, 1] pads = [0, 0] : (tensor<1x3x3x4xf32>, tensor<3x3x4x2xf32>) -> tensor<1x1x1x2xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<1x1x1x2xf32>
}

// -----

// CHECK: pads cannot be negative
func.func @main(%x: tensor<1x4x3x4xf32>, %w: tensor<3x3x4x2xf32>) -> tensor<1x1x1x2xf32> {
  %y = npu.conv %x, %w route = "igemm" strides = [1, 1] dilations = [1, 1] pads = [-1, 0, 0, 0] : (tensor<1x4x3x4xf32>, tensor<3x3x4x2xf32>) -> tensor<1x1x1x2xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<1x1x1x2xf32>
}

// -----

// CHECK: 6 filters for 4 channels
func.func @main(%x: tensor<1x3x3x4xf32>, %w: tensor<3x3x6xf32>) -> tensor<1x1x1x6xf32> {
  %y = npu.depthwise_conv %x, %w route = "depthwise" strides = [1, 1] dilations = [1, 1] pads = [0, 0, 0, 0] : (tensor<1x3x3x4xf32>, tensor<3x3x6xf32>) -> tensor<1x1x1x6xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<1x1x1x6xf32>
}

// -----

// CHECK: 'mean' is not a combiner
func.func @main(%x: tensor<2x3xf32>) -> tensor<2x1xf32> {
  %y = npu.reduce %x route = "reduce" axes = [1] combiner = "mean" : (tensor<2x3xf32>) -> tensor<2x1xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<2x1xf32>
}

// -----

// CHECK: inner extents
func.func @main(%a: tensor<2x3xf32>, %b: tensor<4x5xf32>) -> tensor<2x5xf32> {
  %y = npu.matmul %a, %b route = "gemm" : (tensor<2x3xf32>, tensor<4x5xf32>) -> tensor<2x5xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<2x5xf32>
}

// -----

// CHECK: the epilogue's arguments do not match the operands
func.func @main(%a: tensor<2x3xf32>, %b: tensor<3x5xf32>, %c: tensor<5xf32>) -> tensor<2x5xf32> {
  %y = npu.matmul %a, %b, _, %c route = "gemm" : (tensor<2x3xf32>, tensor<3x5xf32>, tensor<5xf32>) -> tensor<2x5xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<2x5xf32>
}

// -----

// CHECK: an extra is larger than the result
func.func @main(%x: tensor<2x3xf32>) -> tensor<3xf32> {
  %y = npu.elementwise %x route = "map" shape = [3] : (tensor<2x3xf32>) -> tensor<3xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<3xf32>
}

// -----

// CHECK: nn.identity cannot be part of an epilogue
func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = npu.elementwise %x route = "map" shape = [3] : (tensor<3xf32>) -> tensor<3xf32> epilogue {
  ^bb0(%a: tensor<f32>):
    %b = nn.identity %a : (tensor<f32>) -> tensor<f32>
    npu.yield %b : (tensor<f32>) -> ()
  }
  func.return %y : tensor<3xf32>
}

// -----

// CHECK: axis G
func.func @main(%a: tensor<1x7xf32>, %q: tensor<3x4xui8>, %s: tensor<3x2xf32>) -> tensor<1x3xf32> {
  %y = npu.compressed_matmul %a, %q, %s route = "compressed" bits = 4 group_size = 4 codes_order = "NK" scale_order = "GN" packed = true : (tensor<1x7xf32>, tensor<3x4xui8>, tensor<3x2xf32>) -> tensor<1x3xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<1x3xf32>
}
