// RUN: npuc-opt %s -p open-trained,find-trained-scales | filecheck %s

// CHECK: quant.trained_nodes = ["layer"]
// CHECK-NOT: quant.dequantize
// CHECK: nn.matmul {{.*}}quant.trained_scales = {{.*}}0.5
func.func @main(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {
  %codes = nn.constant <[[127, 3], [2, -100]] : tensor<2x2xi8>>
  %scale = nn.constant <0.5 : tensor<f32>>
  %w = quant.dequantize %codes, %scale : (tensor<2x2xi8>, tensor<f32>) -> tensor<2x2xf32>
  %y = nn.matmul %x, %w : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32> loc("layer")
  func.return %y : tensor<1x2xf32>
}
