// RUN: %samples %t.npy '[[1, 200], [17, 203], [255, 198]]'
// RUN: npuc-opt %s -p 'fit-layers{data="%t.npy"}' | filecheck %s
// RUN: npuc-opt %s -p 'fit-layers{data="%t.npy" correct_bias=false compensate_rounding=false}' | filecheck %s --check-prefix PLAIN
// RUN: npuc-opt %s -p 'fit-layers{data="%t.npy" compensate_rounding=false}' | filecheck %s --check-prefix SHIFTED

// CHECK: @main({{.*}}quant.measured = {samples = 3 : i64, held_out = false, measured_samples = 3 : i64, errors = [{output = "output0", {{.*}}worst_sample_db
func.func @main(%x: tensor<1x2xf32> {quant.range = {low = 0.0, high = 255.0, codes = i8}}) -> tensor<1x2xf32> {
  // CHECK: nn.constant <{{\[\[}}1.0, 1.0], [0.25, 0.1]] : tensor<2x2xf32>>
  %w = nn.constant <[[1.0, 1.0], [0.25, 0.1]] : tensor<2x2xf32>>
  // CHECK: nn.gemm {{.*}}quant.weights = {codes = {{.*}}quant.bias = {{.*}}quant.snr_db
  // SHIFTED: nn.gemm {{.*}}quant.bias = #nn.tensor<[-0.0{{[1-9]}}
  // PLAIN: nn.gemm {{.*}}codes = #nn.tensor<{{\[\[}}127, 127], [32, 13]] {{.*}}quant.bias = #nn.tensor<[0.0, 0.0]
  %y = nn.gemm %x, %w {quant.range = {low = 0.0, high = 255.0, codes = i8}} : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  // CHECK: nn.gemm
  // CHECK-NOT: quant.weights
  %z = nn.gemm %y, %w {quant.float = "by hand"} : (tensor<1x2xf32>, tensor<2x2xf32>) -> tensor<1x2xf32>
  func.return %z : tensor<1x2xf32>
}
