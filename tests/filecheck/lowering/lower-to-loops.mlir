// RUN: npuc-opt %s -p lower-to-loops | filecheck %s

// The producer writes inside the padding, and the patches are a view: nothing is copied.
// CHECK-LABEL: @padded_conv(
// CHECK: %[[PADDED:.*]] = loop.alloc : memref<1x6x6x2xf32>
// CHECK: loop.step kernel = "npu.elementwise"
// CHECK-NOT: loop.copy
// CHECK: loop.step kernel = "npu.conv" route = "igemm"
// CHECK-NEXT: loop.view %[[PADDED]][0] : memref<1x4x4x3x3x2xf32, strided<[72, 12, 2, 12, 2, 1], offset: ?>>
// CHECK-NEXT: loop.matmul
// CHECK-NOT: loop.copy
// CHECK: func.return
func.func @padded_conv(%x: tensor<1x4x4x2xf32>, %w: tensor<3x3x2x5xf32>) -> tensor<1x4x4x5xf32> {
  %e = npu.elementwise %x route = "map" shape = [1, 4, 4, 2] : (tensor<1x4x4x2xf32>) -> tensor<1x4x4x2xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  %y = npu.conv %e, %w route = "igemm" strides = [1, 1] dilations = [1, 1] pads = [1, 1, 1, 1] : (tensor<1x4x4x2xf32>, tensor<3x3x2x5xf32>) -> tensor<1x4x4x5xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<1x4x4x5xf32>
}

// CHECK-LABEL: @gathered_patches(
// CHECK: loop.alloc : memref<1x2x2x3x3x2xf32>
// CHECK: loop.copy
// CHECK: loop.matmul
func.func @gathered_patches(%x: tensor<1x4x4x2xf32>, %w: tensor<3x3x2x5xf32>) -> tensor<1x2x2x5xf32> {
  %y = npu.conv %x, %w route = "gemm" strides = [1, 1] dilations = [1, 1] pads = [0, 0, 0, 0] : (tensor<1x4x4x2xf32>, tensor<3x3x2x5xf32>) -> tensor<1x2x2x5xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<1x2x2x5xf32>
}

// CHECK-LABEL: @transpose_is_a_view(
// CHECK-NOT: loop.copy
// CHECK: loop.view {{.*}} : memref<2x3xf32, strided<[1, 2], offset: ?>>
// CHECK-NEXT: loop.matmul
func.func @transpose_is_a_view(%x: tensor<3x2xf32>, %b: tensor<3x4xf32>) -> tensor<2x4xf32> {
  %a = nn.transpose %x perm = [1, 0] : (tensor<3x2xf32>) -> tensor<2x3xf32>
  %m = npu.matmul %a, %b route = "gemm" : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %m : tensor<2x4xf32>
}

// CHECK-LABEL: @no_tile_form(
// CHECK: route = "generic"
// CHECK-NEXT: loop.call
// CHECK: nn.softmax
func.func @no_tile_form(%x: tensor<2x3xf16>) -> tensor<2x3xf16> {
  %y = nn.softmax %x axis = 1 : (tensor<2x3xf16>) -> tensor<2x3xf16>
  func.return %y : tensor<2x3xf16>
}

// CHECK-LABEL: @returned_input(
// CHECK-NEXT: %[[OWN:.*]] = loop.alloc
// CHECK-NEXT: route = "copy"
// CHECK-NEXT: loop.copy ins({{.*}}) outs(%[[OWN]])
// CHECK: func.return %[[OWN]]
func.func @returned_input(%x: tensor<3xf32>) -> tensor<3xf32> {
  // An output is a buffer of its own.
  func.return %x : tensor<3xf32>
}

// The ragged last group is filled up with zero activations.
// CHECK-LABEL: @compressed(
// CHECK: loop.alloc : memref<1x8xf32>
// CHECK: loop.compressed_matmul {{.*}} bits = 4
func.func @compressed(%a: tensor<1x7xf32>, %q: tensor<3x4xui8>, %s: tensor<3x2xf32>) -> tensor<1x3xf32> {
  %y = npu.compressed_matmul %a, %q, %s route = "compressed" bits = 4 group_size = 4 codes_order = "NK" scale_order = "NG" packed = true : (tensor<1x7xf32>, tensor<3x4xui8>, tensor<3x2xf32>) -> tensor<1x3xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<1x3xf32>
}

// Each group of activations is rounded once, for all columns.
// CHECK-LABEL: @rounded_activations(
// CHECK: precision = "int8"
// CHECK: loop.alloc : memref<1x2x16xi8>
// CHECK: loop.rowwise axes = 2
// CHECK: loop.compressed_dot {{.*}} bits = 2
func.func @rounded_activations(%a: tensor<1x32xf32>, %s: tensor<1x2xf32>) -> tensor<1x1xf32> {
  %q = nn.constant <[[1, 2, 3, 4, 5, 6, 7, 8]] : tensor<1x8xui8>>
  %y = npu.compressed_matmul %a, %q, %s route = "compressed" bits = 2 group_size = 16 codes_order = "NK" scale_order = "NG" packed = true activation_block = 16 : (tensor<1x32xf32>, tensor<1x8xui8>, tensor<1x2xf32>) -> tensor<1x1xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  func.return %y : tensor<1x1xf32>
}

// Both factors widen, and their inner axis grows to a whole number of pairs.
// CHECK-LABEL: @integer_matmul(
// CHECK: precision = "int8"
// CHECK: loop.alloc : memref<2x4xi16>
// CHECK: loop.matmul
func.func @integer_matmul(%a: tensor<2x3xi8>, %b: tensor<3x5xi8>) -> tensor<2x5xi32> {
  %y = npu.matmul %a, %b route = "gemm" : (tensor<2x3xi8>, tensor<3x5xi8>) -> tensor<2x5xi32> epilogue {
  ^bb0(%sum: tensor<i32>):
    npu.yield %sum : (tensor<i32>) -> ()
  }
  func.return %y : tensor<2x5xi32>
}

// CHECK-LABEL: @concat_in_place(
// CHECK: %[[JOINED:.*]] = loop.alloc : memref<2x7xf32>
// CHECK: loop.rowwise axes = 1
// CHECK: loop.view %[[JOINED]][0] : memref<2x3xf32, strided<[7, 1]
// CHECK-NOT: loop.copy
// CHECK: loop.view %[[JOINED]][3] : memref<2x4xf32, strided<[7, 1]
// CHECK-NOT: loop.copy
// CHECK: func.return %[[JOINED]]
func.func @concat_in_place(%x: tensor<2x3xf32>, %w: tensor<3x4xf32>) -> tensor<2x7xf32> {
  %a = npu.softmax %x route = "rows" axis = 1 : (tensor<2x3xf32>) -> tensor<2x3xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  %b = npu.matmul %x, %w route = "gemm" : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32> epilogue {
  ^bb0(%sum: tensor<f32>):
    npu.yield %sum : (tensor<f32>) -> ()
  }
  %y = nn.concat %a, %b axis = 1 : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<2x7xf32>
  func.return %y : tensor<2x7xf32>
}
