// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @conv(
// CHECK-NEXT: npu.conv %x, %w, _, %b route = "igemm" strides = [2, 1] dilations = [1, 2] pads = [1, 0, 1, 0] groups = 2 : ({{.*}}) -> tensor<1x3x1x6xf32> epilogue {
// CHECK-NEXT: ^bb0(%sum: tensor<f32>, %bias: tensor<f32>):
// CHECK-NEXT: %biased = nn.add %sum, %bias
// CHECK-NEXT: npu.yield %biased
func.func @conv(%x: tensor<1x5x5x4xf32>, %w: tensor<3x3x2x6xf32>, %b: tensor<6xf32>) -> tensor<1x3x1x6xf32> {
  %y = npu.conv %x, %w, _, %b route = "igemm" strides = [2, 1] dilations = [1, 2] pads = [1, 0, 1, 0] groups = 2 : (tensor<1x5x5x4xf32>, tensor<3x3x2x6xf32>, tensor<6xf32>) -> tensor<1x3x1x6xf32> epilogue {
  ^bb0(%sum: tensor<f32>, %bias: tensor<f32>):
    %biased = nn.add %sum, %bias : (tensor<f32>, tensor<f32>) -> tensor<f32>
    npu.yield %biased : (tensor<f32>) -> ()
  }
  func.return %y : tensor<1x3x1x6xf32>
}

// CHECK-LABEL: @other_kernels(
// CHECK: npu.depthwise_conv %x, %w route = "depthwise" strides = [1, 1] dilations = [1, 1] pads = [0, 0, 0, 0] :
// CHECK: npu.pool %d route = "window" strides = [1, 1] dilations = [1, 1] pads = [0, 0, 0, 0] kernel = [2, 2] combiner = "max" :
// CHECK: npu.reduce %p route = "reduce" axes = [1, 2] combiner = "add" :
// CHECK: npu.matmul %r, %m route = "gemm" device = "npu" reason = "a reason" :
func.func @other_kernels(%x: tensor<1x5x5x2xf32>, %w: tensor<3x3x4xf32>, %m: tensor<4x7xf32>) -> tensor<1x1x1x7xf32> {
  %d = npu.depthwise_conv %x, %w route = "depthwise" strides = [1, 1] dilations = [1, 1] pads = [0, 0, 0, 0] : (tensor<1x5x5x2xf32>, tensor<3x3x4xf32>) -> tensor<1x3x3x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  %p = npu.pool %d route = "window" strides = [1, 1] dilations = [1, 1] pads = [0, 0, 0, 0] kernel = [2, 2] combiner = "max" : (tensor<1x3x3x4xf32>) -> tensor<1x2x2x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  %r = npu.reduce %p route = "reduce" axes = [1, 2] combiner = "add" : (tensor<1x2x2x4xf32>) -> tensor<1x1x1x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  %y = npu.matmul %r, %m route = "gemm" device = "npu" reason = "a reason" : (tensor<1x1x1x4xf32>, tensor<4x7xf32>) -> tensor<1x1x1x7xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<1x1x1x7xf32>
}

// CHECK-LABEL: @special_constants(
// CHECK-NEXT: npu.elementwise %x route = "map" shape = [3] :
// CHECK: %low = nn.constant <-inf : tensor<f32>>
// CHECK-NEXT: %high = nn.constant <nan : tensor<f32>>
func.func @special_constants(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = npu.elementwise %x route = "map" shape = [3] : (tensor<3xf32>) -> tensor<3xf32> epilogue {
  ^bb0(%a: tensor<f32>):
    %low = nn.constant <-inf : tensor<f32>>
    %high = nn.constant <nan : tensor<f32>>
    %b = nn.clip %a, %low, %high : (tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<f32>
    npu.yield %b : (tensor<f32>) -> ()
  }
  func.return %y : tensor<3xf32>
}

// CHECK-LABEL: @compressed(
// CHECK-NEXT: npu.compressed_matmul %a, %q, %s route = "compressed" bits = 4 group_size = 4 codes_order = "NK" scale_order = "NG" packed = true :
func.func @compressed(%a: tensor<1x7xf32>, %q: tensor<3x4xui8>, %s: tensor<3x2xf32>) -> tensor<1x3xf32> {
  %y = npu.compressed_matmul %a, %q, %s route = "compressed" bits = 4 group_size = 4 codes_order = "NK" scale_order = "NG" packed = true : (tensor<1x7xf32>, tensor<3x4xui8>, tensor<3x2xf32>) -> tensor<1x3xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<1x3xf32>
}
