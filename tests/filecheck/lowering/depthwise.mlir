// RUN: npuc-opt %s -p lower | filecheck %s

// The taps are a view of the padded, channels-last image, and the bias and Relu are the epilogue.
// CHECK-LABEL: @depthwise(
// CHECK:      %[[PADDED:.*]] = loop.alloc at {{[0-9]+}} : memref<1x7x7x8xf32>
// CHECK:      loop.step kernel = "npu.depthwise_conv" route = "depthwise"
// CHECK:        %[[TAPS:.*]] = loop.view %[[PADDED]][0] : memref<1x5x5x3x3x8xf32, strided<[392, 56, 8, 56, 8, 1],
// CHECK:        loop.depthwise ins(%[[TAPS]], %{{.*}}) outs(%{{.*}}) extras(%{{.*}}) schedule = #loop.schedule<block = [5, 8], unroll = 9>
// CHECK-NEXT:   ^bb0
// CHECK-NEXT:     arith.addf
// CHECK:          arith.maximumf
// CHECK-NOT:  loop.matmul
// CHECK-NOT:  loop.call
func.func @depthwise(%x: tensor<1x8x5x5xf32>) -> tensor<1x8x5x5xf32> {
  %w = nn.constant <0.5 : tensor<8x1x3x3xf32>>
  %b = nn.constant <[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0] : tensor<8xf32>>
  %c = nn.conv %x, %w, %b group = 8 pads = [1, 1, 1, 1] : (tensor<1x8x5x5xf32>, tensor<8x1x3x3xf32>, tensor<8xf32>) -> tensor<1x8x5x5xf32>
  %y = nn.relu %c : (tensor<1x8x5x5xf32>) -> tensor<1x8x5x5xf32>
  func.return %y : tensor<1x8x5x5xf32>
}
